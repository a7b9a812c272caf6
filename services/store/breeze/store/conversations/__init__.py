"""Conversations, their messages and the versions of those."""
