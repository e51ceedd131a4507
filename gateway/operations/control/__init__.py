"""Ending and restoring access."""
