"""What a turn may acquire before it answers."""
