"""Adding a target from a page. Nothing is saved unless it answers."""

import itertools
from dataclasses import replace
from typing import Any

from audit import events
from gateway.catalog import rulebook
from gateway.connectors import pool, runtime
from gateway.connectors.base import Endpoint, Listing, TargetError
from gateway.identity.callers import Caller
from gateway.identity.errors import Mistake
from gateway.identity.models import Workspace
from gateway.operations.control import administration
from gateway.operations.upstream import suspensions
from gateway.vault.models import Secret

from . import secrets, yaml_edits


def free_secret_name(workspace: str, target: str) -> str:
    taken = set(Secret.objects.filter(workspace=workspace).values_list("name", flat=True))
    names = (f"{target}-token" + (f"-{n}" if n > 1 else "") for n in itertools.count(1))
    return next(name for name in names if name not in taken)


def add(
    caller: Caller, name: str, settings: dict[str, Any], values: dict[str, str], *, based_on: int
) -> None:
    """`values` are the new secrets that the settings name. Raises Mistake."""
    workspace = caller.workspace
    changes: yaml_edits.Changes = {("targets", name): settings}
    if name in rulebook.current(workspace).targets:
        raise Mistake(f"A target is already named {name}.")
    document = yaml_edits.draft(caller, changes).document
    endpoint = (
        rulebook.build(Workspace.objects.get(name=workspace), document).targets[name].endpoint
    )
    unsaved = {secret: Secret(workspace=workspace, name=secret) for secret in values}
    for secret, value in values.items():
        unsaved[secret].seal(value)
    with administration.as_a("admin", caller, "target.tried"):
        events.record(workspace, "target.tried", actor=caller.user_id, target=name)
    try:
        listing = runtime.run(_listing(replace(endpoint, secrets={**endpoint.secrets, **unsaved})))
    except TargetError as error:
        raise Mistake(f"It was not added, because it cannot be read. {error}") from None
    with administration.as_a("admin", caller, "config.applied"):
        for secret, value in values.items():
            secrets.store(workspace, secret, value, actor=caller.user_id)
        yaml_edits.apply(caller, changes, based_on=based_on)
        suspensions.record_definitions(workspace, name, listing)


async def _listing(endpoint: Endpoint) -> Listing:
    return await pool.connector(endpoint).listing()
