"""The plumbing of one process."""
