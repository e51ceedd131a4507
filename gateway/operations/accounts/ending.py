"""Ending a connection: it is unusable at once, and is deleted once its provider has been told."""

import logging
import threading
import time
from collections.abc import Iterable
from datetime import timedelta
from functools import partial

from django.core.exceptions import ImproperlyConfigured
from django.db import connection as database_connection
from django.db import transaction
from django.utils import timezone

from audit import chain, events
from gateway.catalog import rulebook
from gateway.config.targets import Target
from gateway.connectors.base import Endpoint, NotSent
from gateway.connectors.oauth import grants
from gateway.connectors.oauth.provider import Provider, ProviderError
from gateway.operations.checks import accounts
from gateway.vault.models import Authorization, Connection, Secret

from . import refreshing

logger = logging.getLogger(__name__)

# How long whoever ends a connection waits for the provider. The scheduler tries again.
PATIENCE_SECONDS = 5.0
GIVE_UP_AFTER = timedelta(days=1)


def end(rows: Iterable[Connection], *, actor: str, why: str) -> None:
    """Call it with the write lock held, and stop what is void afterwards."""
    ended = list(rows)
    for row in ended:
        row.ended_at, row.about = timezone.now(), None
        row.save(update_fields=["ended_at", "about_sealed"])
        _record(row, "connection.ended", actor=actor, what=why)
    if ended:
        transaction.on_commit(partial(_revoke_soon, ended))


def end_those_of(workspace: str, user_id: str, *, actor: str) -> None:
    """A shared account that they connected is the workspace's, and stays."""
    Authorization.objects.filter(workspace=workspace, user=user_id).delete()
    theirs = Connection.objects.filter(workspace=workspace, owner=user_id, ended_at=None)
    end(theirs, actor=actor, why="person_revoked")


def end_outdated(workspace: str, *, actor: str) -> None:
    """After a new configuration: those whose target is gone, or is somewhere else now."""
    if live := list(Connection.objects.filter(workspace=workspace, ended_at=None)):
        targets = rulebook.current(workspace).targets
        bindings = {name: accounts.binding(each.endpoint) for name, each in targets.items()}
        outdated = [row for row in live if bindings.get(row.target) != row.binding]
        end(outdated, actor=actor, why="target_changed")


def revoke_all() -> None:
    for row in Connection.objects.exclude(ended_at=None):
        _revoke(row.workspace, row.pk)
    for old in Authorization.objects.filter(created_at__lt=timezone.now() - GIVE_UP_AFTER):
        with chain.writing(old.workspace):
            old.delete()


def _revoke_soon(rows: list[Connection]) -> None:
    def run() -> None:
        try:
            for row in rows:
                _revoke(row.workspace, row.pk)
        except Exception as error:
            logger.warning("Tokens are not revoked yet (%s)", type(error).__name__)
        finally:
            database_connection.close()

    thread = threading.Thread(target=run, name="revoke", daemon=True)
    thread.start()
    thread.join(PATIENCE_SECONDS)


def _revoke(workspace: str, pk: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    # A refresh that is under way will store newer tokens.
    while (row := Connection.objects.filter(pk=pk).first()) and refreshing.is_leased(row):
        if time.monotonic() > deadline:
            return
        time.sleep(0.1)
    if row is None or row.ended_at is None:
        return
    try:
        outcome = _ask_the_provider(row)
    except (ProviderError, NotSent, ImproperlyConfigured) as error:
        logger.warning("The tokens of %s are not revoked at its provider: %s", pk, error)
        if row.ended_at > timezone.now() - GIVE_UP_AFTER:
            return
        outcome = "error"
    with chain.writing(workspace):
        if Connection.objects.filter(pk=pk).delete()[0]:
            _record(row, "connection.revoked", actor="system", outcome=outcome)


def _ask_the_provider(row: Connection) -> str:
    held = row.tokens
    provider = Provider(**held["provider"])
    if not provider.revocation_url:
        return "unsupported"
    endpoint = _as_it_was_reached(row)
    revoke = partial(grants.revoke, endpoint, provider, refreshing.client_of(endpoint, row))
    if held["refresh"]:
        revoke(held["refresh"], "refresh_token")
    try:
        revoke(held["access"], "access_token")
    except ProviderError:
        if not held["refresh"]:  # Otherwise it has gone with its grant, or soon expires.
            raise
    return "ok"


def _as_it_was_reached(row: Connection) -> Endpoint:
    book = rulebook.current(row.workspace)
    served = book.targets.get(row.target)
    if served and accounts.binding(served.endpoint) == row.binding:
        return served.endpoint
    former = Target.model_validate({"kind": "mcp", **row.tokens["reach"]})
    secrets = Secret.objects.filter(workspace=row.workspace)
    return Endpoint(row.workspace, row.target, former, 0, {each.name: each for each in secrets})


def _record(row: Connection, kind: str, **fields: str) -> None:
    events.record(
        row.workspace, kind, target=row.target, subject=row.owner or None, name=row.pk, **fields
    )
