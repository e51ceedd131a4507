"""Trying a configuration on calls that are never sent: written cases, and past operations."""
