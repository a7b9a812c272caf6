"""What each user has used, and whether they may go on."""
