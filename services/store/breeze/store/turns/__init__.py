"""Stored turns: a reply from its beginning to its end."""
