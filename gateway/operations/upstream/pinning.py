"""Approving a target's definitions, and reading them again to compare them with that pin."""

import asyncio
import logging
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from weakref import WeakKeyDictionary

from audit import chain, events
from gateway.catalog import exposure, pins, rulebook
from gateway.catalog.models import TargetState
from gateway.catalog.rulebook import Rulebook, Served
from gateway.catalog.tools import Tool
from gateway.config.document import Document
from gateway.connectors import pool, runtime
from gateway.connectors.base import (
    Connector,
    Endpoint,
    Listing,
    NoToken,
    Requester,
    Result,
    SessionExpired,
    TargetError,
    ToolCall,
    Unauthorized,
)
from gateway.identity.errors import Mistake
from gateway.identity.models import Workspace
from gateway.operations.checks import accounts, revalidation
from gateway.operations.process import database
from gateway.policy.refusals import Refusal

from . import account_views, suspensions

logger = logging.getLogger(__name__)

CHECKS_AT_ONCE = 16
# Under how many connected accounts, chosen at random, a target's definitions are compared.
ACCOUNTS_A_CHECK, ACCOUNTS_ON_REQUEST = 3, 20

# For each connector: the connection, and the pin, for which its definitions were last compared.
_compared: WeakKeyDictionary[Connector, tuple[int, str]] = WeakKeyDictionary()
_hashed: WeakKeyDictionary[Connector, tuple[Listing, set[str]]] = WeakKeyDictionary()

# With a workspace, a target, and the account that heard of the change.
Listener = tuple[asyncio.AbstractEventLoop, str, str, Requester | None]
_announced: set[Listener] = set()
_rereading: dict[Listener, asyncio.Task[None]] = {}


@dataclass(frozen=True)
class Trusted:
    book: Rulebook
    target: str
    connector: Connector
    requester: Requester | None = None

    async def call(self, call: ToolCall) -> Result:
        """A read is repeated in a new session, but only once that too has shown its definitions."""
        try:
            return await self.connector.call(call)
        except SessionExpired:
            if not call.read_only:
                raise
        again = await trusted(self.book, self.target, requester=self.requester)
        return await again.connector.call(call)


async def trusted(
    book: Rulebook, target: str, *, afresh: bool = False, requester: Requester | None = None
) -> Trusted:
    """The target's connector, once its definitions are known to be the pinned ones."""
    served = book.targets[target]
    connector = pool.connector(served.endpoint.used_by(requester))
    occasion = (await connector.connect(), served.state.pinned_hash)
    if afresh or _compared.get(connector) != occasion:
        _compared.pop(connector, None)
        view = listing = await connector.listing()
        record = suspensions.record_definitions
        if account_views.differ(served.endpoint):
            view, record = account_views.over(listing, served.pinned), account_views.record
        same = served.state.pinned_hash in _hashes(connector, view)
        if not (same or pins.same_meaning(view, served.pinned)):
            await database.run(record, book.workspace, target, listing)
            raise suspensions.suspended()
        _compared[connector] = occasion
    return Trusted(book, target, connector, requester)


def _hashes(connector: Connector, listing: Listing) -> set[str]:
    """While an API's document is unchanged, its connector gives the very same large listing."""
    known = _hashed.get(connector)
    if known is None or known[0] is not listing:
        known = _hashed[connector] = listing, pins.hashes(listing)
    return known[1]


def reread_after_list_changed(endpoint: Endpoint) -> None:
    """The next call would compare the definitions anyway. This tells admins without one."""
    heard = endpoint.requester if endpoint.oauth else None
    under = heard and Requester(heard.operator, "", account=heard.account)
    key = (asyncio.get_running_loop(), endpoint.workspace, endpoint.name, under)
    _announced.add(key)
    if key not in _rereading:
        _rereading[key] = asyncio.create_task(_reread(key))
        pool.on_close(_stop_rereading)


async def _stop_rereading() -> None:
    """Otherwise it would start the target again, just after that was closed."""
    loop = asyncio.get_running_loop()
    ours = {key: task for key, task in list(_rereading.items()) if key[0] is loop}
    for task in ours.values():
        task.cancel()
    await asyncio.gather(*ours.values(), return_exceptions=True)
    for key in ours:  # A task that never began has not removed itself.
        _rereading.pop(key, None)


async def _reread(key: Listener) -> None:
    _, workspace, target, requester = key
    pause = 0.1
    try:
        while key in _announced:
            await asyncio.sleep(pause)
            _announced.discard(key)
            pause = min(pause * 2, 60)  # for a target that never stops announcing
            book = await database.run(rulebook.current, workspace)
            found = book.targets.get(target)
            if found and found.open and found.state.pinned_hash:
                with suppress(Refusal, TargetError):
                    await trusted(book, target, requester=requester)
    except database.UNAVAILABLE:
        logger.warning("The definitions of %s could not be checked: no database", target)
    finally:
        del _rereading[key]


def served(workspace: str, target: str) -> Served:
    targets = rulebook.current(workspace).targets
    if target not in targets:
        known = f"There are: {', '.join(targets)}." if targets else "Add one with `config apply`."
        raise Mistake(f"No target is named {target!r}. {known}")
    # The rulebook's copy of the state is as old as the last change of revision.
    state = TargetState.objects.filter(workspace=workspace, name=target).first()
    return replace(targets[target], state=state or targets[target].state)


def refresh(workspace: str, target: str, *, under: str = "", exactly: bool = False) -> TargetState:
    """Read a target's definitions now. If it cannot be reached, the state's `error` says why.

    `under` is the id of the person whose connected account is to be reviewed, and with `exactly`
    the review drops the pinned tools that this account lacks.
    """
    _check_exposure(found := served(workspace, target))
    if found.endpoint.oauth:
        return runtime.run(_refresh_as(found.endpoint, ACCOUNTS_ON_REQUEST, under, exactly))
    return runtime.run(_refresh(found.endpoint))


def check_all() -> None:
    """Side by side, so that a dead target delays no other's check."""
    books = map(rulebook.current, Workspace.objects.values_list("name", flat=True))
    approved = [
        target
        for book in books
        for target in book.targets.values()
        if target.state.pinned_hash and not target.state.revoked_at
    ]
    for target in approved:
        _check_exposure(target)
    runtime.run(_refresh_all([target.endpoint for target in approved]))


async def _refresh_all(endpoints: list[Endpoint]) -> None:
    turns = asyncio.Semaphore(CHECKS_AT_ONCE)

    async def check(endpoint: Endpoint) -> None:
        async with turns:
            await _refresh_or_log(endpoint)

    await asyncio.gather(*map(check, endpoints))


async def _refresh_or_log(endpoint: Endpoint) -> None:
    try:
        await (_refresh_as(endpoint, ACCOUNTS_A_CHECK) if endpoint.oauth else _refresh(endpoint))
    except Exception:
        logger.exception("The definitions of %s could not be checked", endpoint.name)


async def _refresh(endpoint: Endpoint) -> TargetState:
    try:
        listing = await pool.connector(endpoint).listing()
    except TargetError as error:
        return await database.run(
            suspensions.unreadable, endpoint.workspace, endpoint.name, str(error)
        )
    return await database.run(
        suspensions.record_definitions, endpoint.workspace, endpoint.name, listing
    )


async def _refresh_as(
    endpoint: Endpoint, most: int, under: str = "", exactly: bool = False
) -> TargetState:
    """One account's trouble is not the target's, so it is told to the caller and not stored."""
    workspace, target = endpoint.workspace, endpoint.name
    state, trouble = None, accounts.not_connected(endpoint)
    for viewer in await database.run(account_views.viewers, endpoint, under=under, most=most):
        try:
            listing = await pool.connector(viewer).listing()
        except (NoToken, Unauthorized) as error:
            trouble = str(error) if viewer.requester else trouble
            continue
        except TargetError as error:
            return state or await database.run(
                suspensions.unreadable, workspace, target, str(error)
            )
        if not account_views.differ(endpoint):
            return await database.run(suspensions.record_definitions, workspace, target, listing)
        if under:
            offer = partial(account_views.offer, exactly=exactly)
            return await database.run(offer, workspace, target, listing)
        state = await database.run(account_views.record, workspace, target, listing)
        if state.suspended_at:
            break
    if state is None:
        state = (await database.run(served, workspace, target)).state
        state = copy(state)  # It may be the rulebook's.
        state.error = trouble
    return state


def suspend_what_it_exposes(workspace: str, document: Document) -> None:
    """Call it in the transaction that stores the document as a version, just before that."""
    states = TargetState.objects.filter(workspace=workspace).exclude(pinned_hash="")
    if not states.exists():
        return
    before, after = rulebook.current(workspace).document.targets, document.targets
    apis = [name for name, each in (*before.items(), *after.items()) if each.kind == "http"]
    for state in states.filter(name__in=apis):
        old, new = before.get(state.name), after.get(state.name)
        if state.unreviewed is None:
            # What an earlier release serves already counts as reviewed.
            known = old or after[state.name].model_copy(update={"tools": {}})
            state.unreviewed = exposure.left_out(exposure.pinned_tools(state, known))
            state.save(update_fields=["unreviewed"])
        # A target that moves loses its approval anyway.
        stays = new and (old is None or (old.kind, old.url) == (new.kind, new.url))
        if new and stays and new != old and state.unreviewed:
            _suspend_if_exposed(state, exposure.pinned_tools(state, new))


def _check_exposure(target: Served) -> None:
    """A built-in pack can change its contracts with no new version of the configuration."""
    if target.open and exposure.exposed_unreviewed(target.state, target.tools.values()):
        workspace, name = target.state.workspace, target.state.name
        with chain.writing(workspace):
            if now := rulebook.current(workspace).targets.get(name):
                _suspend_if_exposed(suspensions.state_of(workspace, name), now.tools.values())


def _suspend_if_exposed(state: TargetState, tools: Iterable[Tool]) -> None:
    if not state.suspended_at and (exposed := exposure.exposed_unreviewed(state, tools)):
        suspensions.suspend_for_exposing(state, exposed[0])


def approve(
    workspace: str, target: str, shown_hash: str, *, actor: str, scope: str | None = None
) -> None:
    """Pin the definitions that the reviewer was shown, and no others. `scope` is the review's."""
    with chain.writing(workspace):
        state = suspensions.state_of(workspace, target)
        if not shown_hash or state.seen_hash != shown_hash:
            raise Mistake(f"The definitions of {target} changed again. Review them once more.")
        book = rulebook.current(workspace)
        offered = pins.load(state.seen).tools
        settings = book.document.targets.get(target)
        left_out = exposure.left_out(Tool(target, settings, each) for each in offered if settings)
        if scope not in (None, pins.hash_of(left_out)):
            raise Mistake(f"The exposed operations of {target} changed. Review them once more.")
        names = Counter(tool["name"] for tool in offered)
        if twice := [ascii(name) for name, count in names.items() if count > 1]:
            raise Mistake(f"{target} lists {twice[0]} twice, so the two would collide.")
        state.pinned, state.pinned_hash = state.seen, state.seen_hash
        state.unreviewed = left_out
        state.suspended_at = None
        state.deviation = state.suspended_tool = ""
        state.save()
        Workspace.changed(workspace)
        if collisions := rulebook.current(workspace).collisions:
            raise Mistake(
                f"Names would collide: two tools would be published as {', '.join(collisions)}. "
                "Change the target, and give it another prefix."
            )
        events.record(workspace, "tools.approved", actor=actor, target=target, hash=shown_hash)
        revalidation.stop_all_void(workspace)
