"""Audit events and counts of calls."""
