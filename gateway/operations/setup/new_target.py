"""A target's new settings, from a page. They are tried on the target before they are saved."""

import itertools
from dataclasses import dataclass, field, replace
from typing import Any

from audit import events
from gateway.catalog import rulebook
from gateway.config.secret_use import secret_references
from gateway.connectors import connection_strings, pool, runtime
from gateway.connectors.base import Endpoint, Listing, TargetError, Unauthorized
from gateway.connectors.oauth.provider import ProviderError
from gateway.identity.callers import Caller
from gateway.identity.errors import Mistake
from gateway.identity.models import Workspace
from gateway.operations.checks import accounts
from gateway.operations.control import administration
from gateway.operations.upstream import contact, suspensions
from gateway.operations.upstream.contact import Contact
from gateway.vault.models import Secret

from . import secrets, yaml_edits


class Failed(Mistake):
    """The target did not work with the settings."""

    def __init__(self, message: str, tried: "Tried | None" = None) -> None:
        super().__init__(message)
        self.faults = tried.faults if tried else {}


class Unusable(Failed):
    """An admin may know better, and save the settings all the same."""


@dataclass(frozen=True)
class Tried:
    name: str
    changes: yaml_edits.Changes
    values: dict[str, str] = field(repr=False)  # new secrets, by name
    listing: Listing | None = None
    error: str = ""  # why there is no listing
    contact: Contact | None = None
    faults: connection_strings.Faults = field(default_factory=dict)
    unauthorized: bool = False  # it answered HTTP 401

    @property
    def problem(self) -> str:
        return self.error or (self.contact.detail if self.contact and self.contact.failed else "")


def free_secret_name(workspace: str, target: str, kind: str = "token") -> str:
    """Nor one that the configuration names: whatever waits for that secret would get this one."""
    taken = set(Secret.objects.filter(workspace=workspace).values_list("name", flat=True))
    taken.update(_secrets_named(workspace))
    names = (f"{target}-{kind}" + (f"-{n}" if n > 1 else "") for n in itertools.count(1))
    return next(name for name in names if name not in taken)


def is_shared(workspace: str, secret: str) -> bool:
    return _secrets_named(workspace).count(secret) > 1


def add(
    caller: Caller,
    name: str,
    settings: dict[str, Any],
    values: dict[str, str],
    *,
    based_on: int,
    anyway: bool = False,
) -> None:
    """`values` are the new secrets that the settings name. Raises Mistake.

    With `anyway`, an API is added although the test of its credential fails. A server that was
    given no credential, and asks for OAuth, is added for each operator's own account.
    """
    if name in rulebook.current(caller.workspace).targets:
        raise Mistake(f"A target is already named {name}.")
    tried = try_out(caller, name, {("targets", name): settings}, values)
    if tried.unauthorized and "auth" not in settings:
        hosted = settings | {"auth": {"oauth": {"per": "operator"}}}
        if not (again := try_out(caller, name, {("targets", name): hosted}, values)).unauthorized:
            tried = again
    if tried.error:
        raise Failed(f"It was not added, because it cannot be read. {tried.error}", tried)
    if tried.problem and not anyway:
        raise Unusable(f"It was not added. {tried.problem}")
    save(caller, tried, based_on=based_on)


def try_out(
    caller: Caller,
    name: str,
    changes: yaml_edits.Changes,
    values: dict[str, str],
    *,
    credential: bool = True,
) -> Tried:
    """Read the target as it would be configured, and test an API's `credential`. Raises Mistake."""
    workspace, tried = caller.workspace, Tried(name, changes, values)
    document = yaml_edits.draft(caller, changes).document
    served = rulebook.build(Workspace.objects.get(name=workspace), document).targets[name]
    if served.endpoint.settings.command:
        return tried  # A page can change nothing about how a program is reached.
    unsaved = {secret: Secret(workspace=workspace, name=secret) for secret in values}
    for secret, value in values.items():
        unsaved[secret].seal(value)
    endpoint = replace(served.endpoint, secrets={**served.endpoint.secrets, **unsaved})
    with administration.as_a("admin", caller, "target.tried"):
        events.record(workspace, "target.tried", actor=caller.user_id, target=name)
    if endpoint.oauth:
        return _try_signing_in(tried, endpoint, caller)
    credential = credential and endpoint.settings.kind == "http" and not served.state.revoked_at
    return runtime.run(_try(tried, endpoint, credential=credential))


def save(caller: Caller, tried: Tried, *, based_on: int) -> int:
    """Gives the version in force afterwards. A new value of the same secret makes no version."""
    workspace, version = caller.workspace, based_on
    with administration.as_a("admin", caller, "config.applied"):
        for secret, value in tried.values.items():
            secrets.store(workspace, secret, value, actor=caller.user_id)
        if tried.changes:
            version = yaml_edits.apply(caller, tried.changes, based_on=based_on)
        elif rulebook.current(workspace).version != based_on:
            raise Mistake("Someone else changed the configuration meanwhile. Start from theirs.")
        if tried.listing:
            suspensions.record_definitions(workspace, tried.name, tried.listing)
        elif tried.error:
            suspensions.unreadable(workspace, tried.name, tried.error)
        if tried.contact:
            contact.record(rulebook.current(workspace).targets[tried.name].endpoint, tried.contact)
    return version


def _try_signing_in(tried: Tried, endpoint: Endpoint, caller: Caller) -> Tried:
    """Its definitions are read once an account is connected, unless they are an API's document."""
    # The MCP SDK is slow to load, and most commands do without it.
    from gateway.connectors.oauth import discovery
    from gateway.operations.accounts import clients

    assert endpoint.oauth
    try:
        provider = discovery.find(endpoint, endpoint.oauth)
        clients.require_obtainable(endpoint.name, endpoint.oauth, provider)
    except (ProviderError, TargetError) as error:
        nothing = isinstance(error, discovery.NothingPublished)
        return replace(tried, error=str(error), unauthorized=nothing)
    if endpoint.settings.kind != "http":
        return tried
    if own := accounts.serving(endpoint, caller.user_id):
        endpoint = endpoint.used_by(accounts.requester(own))
    read = runtime.run(_try(tried, endpoint, credential=False))
    return tried if read.unauthorized else read


async def _try(tried: Tried, endpoint: Endpoint, *, credential: bool) -> Tried:
    # Not the pool's connector, which agents' calls are using.
    connector = pool.Kept(endpoint)
    try:
        listing = await connector.listing()
    except TargetError as error:
        faults = await connection_strings.faults(endpoint, str(error))
        return replace(
            tried, error=str(error), faults=faults, unauthorized=isinstance(error, Unauthorized)
        )
    finally:
        await connector.close()
    found = await contact.attempt(endpoint, listing) if credential else None
    return replace(tried, listing=listing, contact=found)


def _secrets_named(workspace: str) -> list[str]:
    document = rulebook.current(workspace).document
    return [name for _, name in secret_references(document)]
