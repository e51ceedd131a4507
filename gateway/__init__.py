"""Counterseal: an approval gateway for AI agents."""
