"""Which model does a job, and when it may run."""
