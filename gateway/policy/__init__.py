"""Grants and rules, as pure functions."""
