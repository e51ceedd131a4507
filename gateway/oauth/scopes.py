"""Scopes are the four classes. The company's authorization server may know them by a prefix."""

from collections.abc import Iterable
from typing import Any

from django.conf import settings

from gateway.config.fields import CLASSES


def names(classes: Iterable[str], *, company: bool) -> list[str]:
    """What a client must ask for, of the company's server or of ours."""
    prefix, wanted = settings.OAUTH.jwt_scope_prefix if company else "", set(classes)
    return [prefix + name for name in CLASSES if name in wanted]


def advertised() -> list[str]:
    """Some clients ask the first server for all of these. Ours knows both spellings."""
    ours = [] if settings.OAUTH.jwt_preferred else CLASSES
    return list(dict.fromkeys([*ours, *names(CLASSES, company=True)]))


def asked_for(scope: str) -> list[str]:
    """Clients also send scopes meant for other servers, such as offline_access."""
    asked = {name.removeprefix(settings.OAUTH.jwt_scope_prefix) for name in scope.split()}
    return [name for name in CLASSES if name in asked or name in scope.split()]


def of_company_token(claims: dict[str, Any]) -> frozenset[str]:
    scope = claims.get("scope") or claims.get("scp")
    held = scope.split() if isinstance(scope, str) else scope if isinstance(scope, list) else []
    prefixes = [prefix := settings.OAUTH.jwt_scope_prefix]
    if "tid" in claims and "://" in prefix:
        # Entra ID is asked for api://APP/read, and writes `read` in a token whose audience is APP.
        prefixes.append(prefix.rpartition("/")[2])
    return frozenset(name for name in CLASSES if any(each + name in held for each in prefixes))
