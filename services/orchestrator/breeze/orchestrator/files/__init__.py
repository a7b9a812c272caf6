"""Users' files: reading them once, and showing them to the model in every turn."""
