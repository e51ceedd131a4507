"""Spending a refresh token once, however many processes need a new access token.

A provider that rotates takes a second use for theft, and ends the grant. So one process takes a
lease on the row, and the others wait for what it stores. It works on a thread of its own, which
neither a cancelled request nor a closing event loop interrupts.
"""

import logging
import threading
import time
from dataclasses import replace
from datetime import datetime, timedelta

from django.db import connection as database_connection
from django.dispatch import Signal
from django.utils import timezone

from audit import chain, events
from gateway.connectors.base import Endpoint, NotSent
from gateway.connectors.oauth import grants
from gateway.connectors.oauth.grants import Tokens
from gateway.connectors.oauth.provider import Client, Provider, ProviderError
from gateway.operations.process import database
from gateway.vault.models import Connection, Registration

logger = logging.getLogger(__name__)

LEASE = timedelta(seconds=grants.TOKEN_TIMEOUT + 30)
PAUSE_AFTER_FAILURE = timedelta(seconds=1)
RENEW_EARLY = 60.0
TRIES_TO_STORE = 25
# The standard's code, then GitHub's, Slack's and two that are common.
_GRANT_IS_GONE = {"invalid_grant", "bad_refresh_token", "invalid_refresh_token"}
_GRANT_IS_GONE |= {"invalid_token", "access_denied"}
CLIENT_IS_UNKNOWN = {"invalid_client", "unauthorized_client"}

# Sent with `connection`, in the transaction that finds that only its person can mend it.
reconnection_needed = Signal()

_running: dict[str, threading.Thread] = {}


def start(endpoint: Endpoint, row: Connection) -> None:
    if row.pk not in _running:
        _running[row.pk] = thread = threading.Thread(
            target=_run, args=(endpoint, row.pk, row.version), name="refresh", daemon=False
        )
        thread.start()


def is_leased(row: Connection) -> bool:
    return row.leased_until is not None and row.leased_until > timezone.now()


def failed_lately(row: Connection, *, since: datetime) -> bool:
    return row.failed_at is not None and row.failed_at > since - PAUSE_AFTER_FAILURE


def set_lifetime(row: Connection, tokens: Tokens, asked_at: datetime) -> None:
    """Without a lifetime, a token is used until the target refuses it."""
    row.renew_at = row.expires_at = None
    if tokens.lifetime:
        row.renew_at = row.expires_at = asked_at + timedelta(seconds=tokens.lifetime)
        if row.tokens["refresh"]:
            row.renew_at -= timedelta(seconds=min(RENEW_EARLY, tokens.lifetime / 2))


def client_of(endpoint: Endpoint, row: Connection) -> Client:
    """A configured secret may have been set again since the account was connected."""
    client = Client(**row.tokens["client"])
    named = endpoint.oauth and endpoint.oauth.client_secret
    if named and (secret := endpoint.secrets.get(named.secret)):
        return replace(client, secret=secret.reveal().strip())
    return client


def _run(endpoint: Endpoint, pk: str, version: int) -> None:
    try:
        if row := _take_lease(endpoint.workspace, pk, version):
            _refresh(endpoint, row)
    except Exception as error:  # Its words could quote a token.
        logger.error("%s could not be renewed (%s)", pk, type(error).__name__)
        time.sleep(PAUSE_AFTER_FAILURE.total_seconds())
    finally:
        database_connection.close()
        del _running[pk]


def _take_lease(workspace: str, pk: str, version: int) -> Connection | None:
    with chain.writing(workspace):
        row = Connection.objects.filter(pk=pk, version=version, lost_at=None, ended_at=None).first()
        if row is None or is_leased(row) or failed_lately(row, since=timezone.now()):
            return None
        row.leased_until = timezone.now() + LEASE
        row.save(update_fields=["leased_until"])
    return row


def _refresh(endpoint: Endpoint, row: Connection) -> None:
    held, asked_at = row.tokens, timezone.now()
    outcome: Tokens | ProviderError = ProviderError("It gave no refresh token.", "invalid_grant")
    if held["refresh"]:
        try:
            provider, client = Provider(**held["provider"]), client_of(endpoint, row)
            outcome = grants.refresh(endpoint, provider, client, held["refresh"])
        except ProviderError as error:
            outcome = error
        except NotSent as error:
            outcome = ProviderError(str(error))
    # The new refresh token exists nowhere else, so it outwaits a database that is restarting.
    for tries_left in reversed(range(TRIES_TO_STORE)):
        try:
            with database.kept_connection():
                return _store(row, outcome, asked_at)
        except database.UNAVAILABLE:
            if not tries_left:
                raise
            time.sleep(1)


def _store(leased: Connection, outcome: Tokens | ProviderError, asked_at: datetime) -> None:
    """Also in a row that was ended meanwhile: the new tokens are then the ones to revoke."""
    with chain.writing(leased.workspace):
        row = Connection.objects.filter(pk=leased.pk, version=leased.version).first()
        if row is None:
            return
        if isinstance(outcome, Tokens):
            refresh = outcome.refresh or row.tokens["refresh"]
            row.tokens = row.tokens | {"access": outcome.access, "refresh": refresh}
            row.version, row.error, row.failed_at, row.lost_at = row.version + 1, "", None, None
            set_lifetime(row, outcome, asked_at)
        else:
            _note_failure(row, outcome)
        row.leased_until = None
        row.save()


def _note_failure(row: Connection, error: ProviderError) -> None:
    row.error, row.failed_at = str(error), timezone.now()
    # A configured client that is refused is the admin's to mend, and the grant may outlive that.
    registration = error.code in CLIENT_IS_UNKNOWN and row.tokens["registration"]
    if registration:
        forget_registration(registration, row.tokens["client"]["id"])
    if registration or error.code in _GRANT_IS_GONE:
        row.lost_at = row.failed_at
        described = {"target": row.target, "subject": row.owner or None, "name": row.pk}
        events.record(row.workspace, "connection.lost", actor="system", **described)
        if row.ended_at is None:
            reconnection_needed.send(Connection, connection=row)


def forget_registration(key: str, client_id: str) -> None:
    """Unless a newer one has taken its place."""
    row = Registration.objects.filter(pk=key).first()
    if row and row.details["client"]["id"] == client_id:
        row.delete()
