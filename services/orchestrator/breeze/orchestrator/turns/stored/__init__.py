"""Turns whose question and reply live in the store."""
