"""Downloads from addresses that users and pages name."""
