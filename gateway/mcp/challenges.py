"""WWW-Authenticate, from which a client learns how to get a token that will do."""

from collections.abc import Set

from django.conf import settings

from gateway.config.fields import CLASSES


def _metadata() -> str:
    return f'resource_metadata="{settings.PUBLIC_URL}/.well-known/oauth-protected-resource/mcp"'


def unauthenticated(*, had_token: bool) -> str:
    error = 'error="invalid_token", ' if had_token else ""
    return f'Bearer {error}{_metadata()}, scope="read"'


def insufficient_scope(classes: Set[str]) -> str:
    scope = " ".join(klass for klass in CLASSES if klass in classes)
    return f'Bearer error="insufficient_scope", scope="{scope}", {_metadata()}'
