"""WWW-Authenticate, from which a client learns how to get a token that will do."""

from collections.abc import Set

from django.conf import settings

from gateway.config.fields import CLASSES


def _metadata(path: str) -> str:
    """Some clients refuse metadata whose `resource` differs from their address by a slash."""
    resource = "/mcp/" if path.endswith("/") else "/mcp"
    url = f"{settings.PUBLIC_URL}/.well-known/oauth-protected-resource{resource}"
    return f'resource_metadata="{url}"'


def unauthenticated(*, had_token: bool, path: str = "/mcp") -> str:
    error = 'error="invalid_token", ' if had_token else ""
    return f'Bearer {error}{_metadata(path)}, scope="read"'


def insufficient_scope(classes: Set[str], *, path: str = "/mcp") -> str:
    scope = " ".join(klass for klass in CLASSES if klass in classes)
    return f'Bearer error="insufficient_scope", scope="{scope}", {_metadata(path)}'
