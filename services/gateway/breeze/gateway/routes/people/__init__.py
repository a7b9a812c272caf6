"""The routes of accounts, keys, usage and administration."""
