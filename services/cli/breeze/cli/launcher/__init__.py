"""Fetching, starting and watching the programs that Breeze runs."""
