"""The one resource that tokens are issued for (RFC 8707)."""

from django.conf import settings


def canonical() -> str:
    return f"{settings.PUBLIC_URL}/mcp"


def is_ours(uri: str) -> bool:
    """Exact, but for the case of scheme and host, and the slash that some clients add."""
    origin, path = uri[: len(settings.PUBLIC_URL)], uri[len(settings.PUBLIC_URL) :]
    return origin.lower() == settings.PUBLIC_URL.lower() and path in ("/mcp", "/mcp/")
