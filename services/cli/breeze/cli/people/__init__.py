"""`breeze users`, `breeze keys` and `breeze usage`."""
