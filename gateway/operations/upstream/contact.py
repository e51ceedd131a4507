"""Whether an HTTP API takes our credential. Its document proves nothing: that is often public."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from urllib.parse import urlsplit

from django.utils import timezone

from audit import chain, events
from gateway.catalog import harmless_reads, pins, suggestions
from gateway.catalog.models import TargetState
from gateway.catalog.tools import Tool
from gateway.connectors import runtime
from gateway.connectors.base import Endpoint, Listing, TargetError
from gateway.connectors.http import HttpConnector
from gateway.operations.checks import accounts

from . import pinning

MOST_READS = 6
# More tries with a wrong password could lock the account.
MOST_REFUSALS = 2
PATIENCE_SECONDS = 20
_DENIED = (401, 403)
_CONNECTION = {"url", "auth", "read_auth", "headers", "network"}


class Outcome(StrEnum):
    UNREACHABLE = "unreachable"
    MISSING = "missing"
    REFUSED = "refused"
    UNPROVEN = "unproven"
    OPEN = "open"
    ACCEPTED = "accepted"


@dataclass(frozen=True)
class Contact:
    outcome: Outcome
    detail: str  # it may quote a path that the target chose
    at: datetime | None = None

    @property
    def failed(self) -> bool:
        return self.outcome in (Outcome.UNREACHABLE, Outcome.MISSING, Outcome.REFUSED)

    @property
    def proven(self) -> bool:
        return self.outcome in (Outcome.OPEN, Outcome.ACCEPTED)


@dataclass(frozen=True)
class _Get:
    path: str
    complete: bool  # a documented request, with nothing made up or left out


def last(endpoint: Endpoint, state: TargetState) -> Contact | None:
    """None unless the check was of the address and the credential that are in force."""
    stored = state.contact
    if not stored or stored["of"] != _fingerprint(endpoint):
        return None
    at = datetime.fromisoformat(stored["at"])
    return Contact(Outcome(stored["outcome"]), stored["detail"], at)


def check(workspace: str, target: str, *, actor: str) -> Contact | None:
    """None for an MCP server, whose list of tools needs the credential, and for a revoked API."""
    served = pinning.served(workspace, target)
    if served.endpoint.settings.kind != "http" or served.state.revoked_at:
        return None
    endpoint = served.endpoint
    if endpoint.oauth:
        if (connection := accounts.serving(endpoint, actor)) is None:
            return None
        endpoint = endpoint.used_by(accounts.requester(connection))
    with chain.writing(workspace):
        events.record(workspace, "target.tried", actor=actor, target=target)
    listing = pins.load(served.state.pinned or served.state.seen)
    found = runtime.run(attempt(endpoint, listing))
    record(served.endpoint, found)
    return found


def record(endpoint: Endpoint, found: Contact) -> None:
    stored = {"outcome": found.outcome, "detail": found.detail, "of": _fingerprint(endpoint)}
    with chain.writing(endpoint.workspace):
        states = TargetState.objects.filter(workspace=endpoint.workspace, name=endpoint.name)
        states.update(contact={**stored, "at": timezone.now().isoformat()})


async def attempt(endpoint: Endpoint, listing: Listing) -> Contact:
    """It sends only GETs, and looks only at their status."""
    settings, api = endpoint.settings, HttpConnector(endpoint)
    reads = harmless_reads.among(Tool(endpoint.name, settings, each) for each in listing.tools)
    if not api.has_credential:
        # What agents do not see may need one all it likes.
        reads = [read for read in reads if read.contract.expose] or reads
    gets = [
        _Get(str(harmless_reads.path(read)), complete=not suggestions.required(read))
        for read in reads[:MOST_READS]
    ] or [_Get(urlsplit(settings.url or "").path or "/", complete=False)]
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            if not api.has_credential:
                return await _without_credential(api, gets)
            found = await _with_credential(api, gets, read_only=True)
            if found.failed or not (settings.auth and settings.read_auth):
                return found
            writer = await _with_credential(api, gets, read_only=False)
            return found if writer.proven else writer
    except TargetError as error:
        return Contact(Outcome.UNREACHABLE, str(error))
    except TimeoutError:
        return Contact(Outcome.UNREACHABLE, f"It did not answer in {PATIENCE_SECONDS} s.")
    finally:
        await api.close()


async def _without_credential(api: HttpConnector, gets: list[_Get]) -> Contact:
    answers = {}
    for get in gets:
        answers[get] = status = await api.status_of_get(get.path, read_only=True)
        if status in _DENIED:
            return Contact(Outcome.MISSING, f"It wants a credential: {_said(get, status)}.")
    if answered := _first_success(answers):
        return Contact(Outcome.OPEN, f"It answers reads without a credential: {answered}.")
    return _unanswered(answers)


async def _with_credential(api: HttpConnector, gets: list[_Get], *, read_only: bool) -> Contact:
    """A public route takes any credential, so only one that refuses a stranger is proof."""
    answers: dict[_Get, int] = {}
    for get in gets:
        answers[get] = status = await api.status_of_get(get.path, read_only=read_only)
        if list(answers.values()).count(401) >= MOST_REFUSALS:
            break
        # A wrong base path gives 404 as well, and then gives it for the complete requests too.
        path_is_right = _first_success(answers) or not any(each.complete for each in answers)
        unknown_id = not get.complete and status in (400, 404, 422) and path_is_right
        let_in = 200 <= status < 300 or unknown_id
        if let_in and await _refuses_a_stranger(api, get):
            return Contact(Outcome.ACCEPTED, f"It takes the credential: {_said(get, status)}.")
    for get, status in answers.items():
        # Beside a success, a 403 may only mean that this one route needs more rights.
        if status == 401 or (status == 403 and not _first_success(answers)):
            return Contact(Outcome.REFUSED, f"It refused the credential: {_said(get, status)}.")
    if _first_success(answers):
        detail = "It answers, but no read that was tried shows whether it takes the credential."
        return Contact(Outcome.UNPROVEN, detail)
    return _unanswered(answers)


async def _refuses_a_stranger(api: HttpConnector, get: _Get) -> bool:
    with suppress(TargetError):
        return await api.status_of_get(get.path, read_only=True, authenticated=False) in _DENIED
    return False


def _unanswered(answers: dict[_Get, int]) -> Contact:
    for get, status in answers.items():
        if status != 429 and (get.complete or status >= 500):
            return Contact(Outcome.UNREACHABLE, f"No read succeeded: {_said(get, status)}.")
    detail = "Its address answers, but no read could be made that would test the credential."
    return Contact(Outcome.UNPROVEN, detail)


def _first_success(answers: dict[_Get, int]) -> str:
    return next((_said(get, status) for get, status in answers.items() if 200 <= status < 300), "")


def _said(get: _Get, status: int) -> str:
    return f"GET {get.path[:200]} answered HTTP {status}"


def _fingerprint(endpoint: Endpoint) -> str:
    how = endpoint.settings.model_dump_json(include=_CONNECTION, exclude_unset=True)
    used = sorted(name for name in endpoint.secrets if f'"secret":"{name}"' in how)
    return pins.hash_of([how, [bytes(endpoint.secrets[name].sealed).hex() for name in used]])
