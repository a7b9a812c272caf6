"""The plain data of a turn."""
