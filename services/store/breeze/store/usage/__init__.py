"""The tokens that users have used, and their quotas."""
