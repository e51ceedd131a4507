"""Holding a target to what a person approved of it."""

from dataclasses import replace
from weakref import WeakKeyDictionary

from django.utils import timezone

from audit import chain, events
from gateway.catalog import pins, rulebook
from gateway.catalog.models import TargetState
from gateway.catalog.rulebook import Rulebook, Served
from gateway.connectors import pool, runtime
from gateway.connectors.base import Connector, Listing, TargetError
from gateway.identity.errors import Mistake
from gateway.identity.models import Workspace
from gateway.policy.refusals import Refusal

from . import authority, database, signals

WHY = {
    "definitions_changed": "Its definitions changed after they were approved.",
    "read_changed_state": "A probe saw a tool classed read change its state.",
}

# For each connector: the connection, and the pin, for which its definitions were last compared.
_compared: WeakKeyDictionary[Connector, tuple[int, str]] = WeakKeyDictionary()


def suspended() -> Refusal:
    reason = "This target's tools changed since they were approved. An admin must review them."
    return Refusal("target_suspended", reason)


async def trusted(book: Rulebook, target: str, *, afresh: bool = False) -> Connector:
    """The target's connector, once its definitions are known to be the pinned ones."""
    served = book.targets[target]
    connector = pool.connector(served.endpoint)
    occasion = (await connector.connect(), served.state.pinned_hash)
    if afresh or _compared.get(connector) != occasion:
        _compared.pop(connector, None)
        listing = await connector.listing()
        if pins.listing_hash(listing) != served.state.pinned_hash:
            await database.run(saw, book.workspace, target, listing)
            raise suspended()
        _compared[connector] = occasion
    return connector


def served(workspace: str, target: str) -> Served:
    targets = rulebook.current(workspace).targets
    if target not in targets:
        known = f"There are: {', '.join(targets)}." if targets else "Add one with `config apply`."
        raise Mistake(f"No target is named {target!r}. {known}")
    # The rulebook's copy of the state is as old as the last change of revision.
    state = TargetState.objects.filter(workspace=workspace, name=target).first()
    return replace(targets[target], state=state or targets[target].state)


def explanation(state: TargetState) -> str:
    return WHY.get(state.suspended_why, "")


def refresh(workspace: str, target: str) -> TargetState:
    """Read a target's definitions now. If it cannot be reached, the state's `error` says why."""
    endpoint = served(workspace, target).endpoint

    async def read() -> Listing:
        return await pool.connector(endpoint).listing()

    try:
        return saw(workspace, target, runtime.run(read()))
    except TargetError as error:
        with chain.writing(workspace):
            state = _state(workspace, target)
            state.error, state.checked_at = str(error), timezone.now()
            state.save()
        return state


def saw(workspace: str, target: str, listing: Listing) -> TargetState:
    """Note what a target says now; if that is not what was pinned, suspend it."""
    seen_hash = pins.listing_hash(listing)
    with chain.writing(workspace):
        state = _state(workspace, target)
        news = seen_hash != state.seen_hash
        state.seen, state.seen_hash = pins.dump(listing), seen_hash
        state.error, state.checked_at = "", timezone.now()
        state.save()
        if news and state.pinned_hash not in ("", seen_hash):
            suspend(state, "definitions_changed")
    return state


def suspend(state: TargetState, why: str) -> None:
    workspace = state.workspace
    with chain.writing(workspace):
        state.suspended_at, state.suspended_why = timezone.now(), why
        state.save()
        Workspace.changed(workspace)
        events.record(
            workspace,
            "target.suspended",
            actor="system",
            target=state.name,
            what=why,
            hash=state.seen_hash,
        )
        signals.target_suspended.send(TargetState, workspace=workspace, target=state.name, why=why)
        authority.stop_all_void(workspace)


def approve(workspace: str, target: str, shown_hash: str, *, actor: str) -> None:
    """Pin the definitions that the reviewer was shown, and no others."""
    with chain.writing(workspace):
        state = _state(workspace, target)
        if not shown_hash or state.seen_hash != shown_hash:
            raise Mistake(f"The definitions of {target} changed again. Review them once more.")
        state.pinned, state.pinned_hash = state.seen, state.seen_hash
        state.pinned_at, state.suspended_at, state.suspended_why = timezone.now(), None, ""
        state.save()
        Workspace.changed(workspace)
        if collisions := rulebook.current(workspace).collisions:
            raise Mistake(
                f"Two tools would be published as {', '.join(collisions)}. "
                "Give the target another `prefix`."
            )
        events.record(workspace, "tools.approved", actor=actor, target=target, hash=shown_hash)
        authority.stop_all_void(workspace)


def check_all() -> None:
    for workspace in Workspace.objects.values_list("name", flat=True):
        for name, served in rulebook.current(workspace).targets.items():
            if served.state.pinned_hash and not served.state.revoked_at:
                refresh(workspace, name)


def _state(workspace: str, target: str) -> TargetState:
    return TargetState.objects.get_or_create(workspace=workspace, name=target)[0]
