"""Search, and reading pages."""
