"""WWW-Authenticate, from which a client learns how to get a token that will do."""

from collections.abc import Set

from django.conf import settings

from gateway.oauth import scopes


def _metadata(path: str) -> str:
    """Some clients refuse metadata whose `resource` differs from their address by a slash."""
    resource = "/mcp/" if path.endswith("/") else "/mcp"
    url = f"{settings.PUBLIC_URL}/.well-known/oauth-protected-resource{resource}"
    return f'resource_metadata="{url}"'


def unauthenticated(*, had_token: bool, path: str = "/mcp") -> str:
    error = 'error="invalid_token", ' if had_token else ""
    [scope] = scopes.names(["read"], company=settings.OAUTH.jwt_preferred)
    return f'Bearer {error}{_metadata(path)}, scope="{scope}"'


def insufficient_scope(classes: Set[str], *, path: str = "/mcp", company: bool = False) -> str:
    scope = " ".join(scopes.names(classes, company=company))
    return f'Bearer error="insufficient_scope", scope="{scope}", {_metadata(path)}'


def remedy(*, company: bool) -> str:
    """For the person behind a client that cannot step up."""
    if company:
        return "The token lacks a scope."
    page = f"{settings.PUBLIC_URL}/agents/"
    return f"The token lacks a scope. Its operator can allow more under My agents: {page}"
