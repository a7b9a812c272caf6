"""A service as a process: its start and end, its log, its metrics and its memory."""
