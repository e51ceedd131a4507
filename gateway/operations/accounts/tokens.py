"""A connected account's token, for each request to its target. The store of `ConnectedAccount`."""

import asyncio
from collections.abc import Callable
from datetime import datetime
from functools import lru_cache
from typing import ParamSpec, TypeVar

from django.core.exceptions import ImproperlyConfigured
from django.utils import timezone

from audit import chain
from gateway.connectors.base import Endpoint, NotConnected, NoToken
from gateway.connectors.connected import Token
from gateway.operations.checks import accounts
from gateway.operations.process import database
from gateway.vault.models import Connection

from . import refreshing

P = ParamSpec("P")
T = TypeVar("T")

# How long a call waits for a renewal while the old token is still good.
PATIENCE_SECONDS = 3.0
POLL_SECONDS = 0.05


async def token(endpoint: Endpoint, timeout: float) -> Token:
    row, found = await _stored(_read, endpoint)
    if not _has_passed(row.renew_at):
        return found
    first, began = found, timezone.now()
    while (found.connection, found.version) == (first.connection, first.version):
        failed = refreshing.failed_lately(row, since=began)
        waited = (timezone.now() - began).total_seconds()
        if not _has_passed(row.expires_at) and (
            failed or waited > min(PATIENCE_SECONDS, timeout / 2)
        ):
            break
        if failed:
            raise NoToken(f"The account's token cannot be renewed now. {row.error}")
        if waited > timeout:
            raise NoToken("The account's provider did not renew its token in time.")
        if not refreshing.is_leased(row):
            refreshing.start(endpoint, row)
        await asyncio.sleep(POLL_SECONDS)
        row, found = await _stored(_read, endpoint)
    return found


async def refused(endpoint: Endpoint, token: Token, *, again: bool) -> None:
    """The next request, from any process, renews it first."""
    now, why = timezone.now(), f"{endpoint.name} refuses even a new token of this account."
    trouble = {"error": why} if again else {}
    await _stored(_note, endpoint, token, renew_at=now, expires_at=now, **trouble)
    if again:
        raise NotConnected(accounts.advice(endpoint, why))


async def lacks(endpoint: Endpoint, token: Token, scopes: list[str]) -> None:
    """Scopes that an admin has named are a limit, and are never widened."""
    if endpoint.oauth and endpoint.oauth.scopes:
        return
    row, _ = await _stored(_read, endpoint)
    if missing := set(scopes) - set(row.about["scopes"]):
        wanted = " ".join(sorted(missing.union(row.missing_scopes.split())))
        await _stored(_note_missing, endpoint, token, wanted)
        why = f"{endpoint.name} asks for more access than this account has given."
        raise NotConnected(accounts.advice(endpoint, why))


async def _stored(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Any other error would leave a write that never left as `unknown`."""
    try:
        return await database.run(function, *args, **kwargs)
    except database.UNAVAILABLE:
        raise NoToken("The account's token cannot be read: our database did not answer.") from None


def _read(endpoint: Endpoint) -> tuple[Connection, Token]:
    requester = endpoint.requester
    row = accounts.serving(endpoint, requester.operator) if requester else None
    if requester is None or row is None:
        raise NotConnected(accounts.not_connected(endpoint))
    if row.account != requester.account:
        raise NotConnected(f"Another account has been connected to {endpoint.name} since.")
    if row.lost_at:
        raise NotConnected(accounts.lost(endpoint))
    every = Connection.objects.filter(workspace=endpoint.workspace, target=endpoint.name)
    to_mask = _tokens_of(tuple(every.order_by("pk").values_list("pk", "version")))
    try:
        held = row.tokens
    except ImproperlyConfigured as error:
        raise NoToken(str(error)) from None
    return row, Token(row.pk, row.version, held["access"], held["refresh"], to_mask)


@lru_cache(maxsize=32)
def _tokens_of(versions: tuple[tuple[str, int], ...]) -> frozenset[str]:
    found = set()
    for row in Connection.objects.filter(pk__in=[pk for pk, _ in versions]):
        try:
            held = row.tokens
        except ImproperlyConfigured:
            continue  # One damaged row must not stop the other accounts.
        if held:
            found |= {held["access"], held["refresh"], held["client"]["secret"]}
    return frozenset(filter(None, found))


def _note(endpoint: Endpoint, token: Token, **fields: object) -> None:
    """Nothing is noted if the token has been replaced meanwhile."""
    with chain.writing(endpoint.workspace):
        Connection.objects.filter(pk=token.connection, version=token.version).update(**fields)


def _note_missing(endpoint: Endpoint, token: Token, scopes: str) -> None:
    """A held write meets the same refusal at every try, and its person is told once."""
    with chain.writing(endpoint.workspace):
        rows = Connection.objects.filter(pk=token.connection, ended_at=None)
        if rows.exclude(missing_scopes=scopes).update(missing_scopes=scopes):
            refreshing.reconnection_needed.send(Connection, connection=rows.get())


def _has_passed(moment: datetime | None) -> bool:
    return moment is not None and moment <= timezone.now()
