"""Turns, stored or not, and titles."""
