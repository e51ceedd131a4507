"""Reaching a target."""
