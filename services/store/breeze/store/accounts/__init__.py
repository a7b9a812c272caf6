"""Accounts: passwords, single sign-on, sessions, keys and their administration."""
