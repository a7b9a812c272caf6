"""Child processes for work that may be slow, or must be killed."""
