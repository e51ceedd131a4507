"""HTTP APIs as targets: their OpenAPI operations as tools, and the raw `request`."""

from .connector import HttpConnector

__all__ = ["HttpConnector"]
