"""From an OAuth access token to the consent behind it."""

import json
from collections.abc import Iterable

from django.db import connection
from django.utils import timezone
from oauth2_provider.models import AccessToken, Grant, RefreshToken

from gateway.identity.credentials import hashed

from . import resource
from .models import Connection

ACCESS_PREFIX = "cso_"
REFRESH_PREFIX = "csr_"

# This runs on every call. Like identity.credentials it is plain SQL, and caches nothing.
_BY_HASH = """
    SELECT c.connection_id, t.scope, CAST(t.resource AS text)
    FROM oauth2_provider_accesstoken t
    JOIN oauth_connection_access_tokens c ON c.accesstoken_id = t.id
    WHERE t.token_checksum = %s AND t.expires > %s
"""


def resolve(bearer: str) -> tuple[str, frozenset[str]] | None:
    if not bearer.startswith(ACCESS_PREFIX):
        return None
    with connection.cursor() as cursor:
        now = connection.ops.adapt_datetimefield_value(timezone.now())
        cursor.execute(_BY_HASH, [hashed(bearer), now])
        row = cursor.fetchone()
    if row is None or json.loads(row[2]) != [resource.canonical()]:
        return None
    return row[0], frozenset(row[1].split())


def delete_tokens(token_ids: Iterable[str]) -> None:
    """Whatever could still be presented for these consents."""
    ended = Connection.objects.filter(token__in=list(token_ids))
    Grant.objects.filter(code__in=ended.values("code")).delete()
    RefreshToken.objects.filter(token_family__in=ended.values("family")).delete()
    AccessToken.objects.filter(connection__in=ended).delete()
