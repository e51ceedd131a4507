"""Changing a workspace's configuration."""
