"""Finds out what a turn needs before it is answered."""
