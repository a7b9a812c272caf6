"""The orchestrators: finding them, choosing one, and carrying turns to it."""
