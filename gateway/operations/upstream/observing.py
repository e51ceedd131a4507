"""A contract's `observe` or `confirm`: the one read behind previews, staleness and proof."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from approvals.types import Json
from audit import canonical
from gateway.catalog import conversion
from gateway.catalog.rulebook import Rulebook
from gateway.config import integers
from gateway.config.contracts import Confirm, Observe
from gateway.config.expressions import ExpressionError, Scope
from gateway.connectors import masking
from gateway.connectors.base import Requester, Result, SessionLost, TargetError, Throttled
from gateway.connectors.masking import Masker
from gateway.connectors.rehearsals import RunsGuarded
from gateway.operations.call import defaults
from gateway.operations.call.incoming import Call
from gateway.operations.call.stored import Frozen, Unmasked, as_variable
from gateway.operations.process import database
from gateway.policy.refusals import Code, Refusal

from . import calling, remedies
from .sessions import joining

# While an agent waits for its answer.
PATIENCE_SECONDS = 10
ABSENT = {"exists": False}


class Unreadable(Exception):
    """The message is for anyone who may see the operation, so it quotes nothing that was read."""

    def __init__(self, *args: object, retry_after: float | None = None) -> None:
        super().__init__(*args)
        self.retry_after = retry_after  # as in Result


class SessionGone(Unreadable):
    """It can never be read: another session would show another state."""


@dataclass(frozen=True)
class Reading:
    state: Json  # as it may be shown
    etag: str | None
    unmasked: Json | None = field(default=None, repr=False)  # where a secret is masked in that
    # The target says that it is still at work on a change, or has failed at it.
    pending: bool = False
    failed: bool = False

    @property
    def true_state(self) -> Json:
        return self.unmasked or self.state


async def take(
    book: Rulebook,
    target: str,
    how: Observe | Confirm,
    scope: Scope,
    also: Json | None = None,
    *,
    requester: Requester | None = None,
) -> Reading:
    """`also` are further arguments for the read."""
    tool = book.tool(target, how.tool)
    if tool is None or tool.can_write:
        raise Unreadable(f"{how.tool} is not a pinned tool of class read.")
    try:
        who = {**scope.variables, "tool": tool.name}
        asked, _ = defaults.with_defaults(
            tool, who, _mapping(scope.render(how.args)) | (also or {})
        )
        sent = defaults.with_injections(tool, who, asked)
        if not tool.disabled:
            sent = conversion.with_long_integers(tool.sent_checker, sent)
        result = await calling.read(book, tool, sent, requester=requester)
        return _reading(result, how, scope, masking.of(book.targets[target].endpoint))
    except ExpressionError as error:
        raise Unreadable(f"The answer to {how.tool} does not fit the contract.") from error
    except SessionLost as error:
        raise SessionGone(str(error)) from None
    except (Refusal, TargetError) as error:
        wait = getattr(error, "retry_after", None)
        raise Unreadable(remedies.for_pages(error), retry_after=wait) from None


async def read_back(book: Rulebook, call: Unmasked) -> Reading:
    """For a guarded write: how much of what it committed the target shows now."""
    target = call.operation.target
    if call.prepared is None or target not in book.targets:
        raise Unreadable("Nothing is known of it that could be read.")
    try:
        async with calling.able_to(RunsGuarded, book, target) as connector:
            found = await connector.read_back(call.prepared["effect"])
    except (Refusal, TargetError) as error:
        raise Unreadable(remedies.for_pages(error)) from None
    return Reading(found.state, None, pending=found.pending)


def _reading(result: Result, how: Observe | Confirm, scope: Scope, mask: Masker) -> Reading:
    true = interpret(result.unmasked or result, how, scope)
    shown = true.state
    if result.unmasked:
        # From the masked answer where possible: `state` may spell a secret in a way of its own.
        with suppress(ExpressionError):
            shown = interpret(result, how, scope).state
    shown = mask.value(shown)
    return replace(true, state=shown, unmasked=None if shown == true.state else true.state)


def interpret(result: Result, how: Observe | Confirm, scope: Scope) -> Reading:
    """The state that a read's answer shows. Raises Unreadable or ExpressionError."""
    if result.retry_after is not None:  # before `absent`, which may match any error
        raise Unreadable(str(Throttled(0)), retry_after=result.retry_after)
    scope = scope.plus({"result": as_variable(result, scope.variables.get("args"))})
    if how.absent and scope.holds(how.absent):
        return Reading(dict(ABSENT), None)
    if result.is_error:
        raise Unreadable(f"The target answered {how.tool} with an error.")
    return Reading(
        _mapping(scope.render(how.state)),
        result.headers.get("etag"),
        pending=bool(how.pending and scope.holds(how.pending)),
        failed=bool(how.failed and scope.holds(how.failed)),
    )


async def take_promptly(book: Rulebook, target: str, how: Observe | Confirm, scope: Scope) -> Json:
    """The state as it may be shown."""
    return (await read_promptly(book, target, how, scope)).state


async def read_promptly(
    book: Rulebook,
    target: str,
    how: Observe | Confirm,
    scope: Scope,
    also: Json | None = None,
    *,
    requester: Requester | None = None,
) -> Reading:
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            return await take(book, target, how, scope, also, requester=requester)
    except TimeoutError:
        raise Unreadable(f"The target did not answer in {PATIENCE_SECONDS} s.") from None


async def note_before(call: Call, observe: Observe) -> Json:
    """Read the state for a call at the gate, and keep it there."""
    reading = await read_promptly(
        call.book, call.tool.target, observe, call.scope, requester=call.requester
    )
    call.before, call.unmasked_before = reading.state, reading.unmasked
    return reading.state


async def state_to_classify(call: Call) -> Json:
    observe = call.tool.contract.observe
    if observe is None:
        raise ExpressionError("`before` needs `observe`")
    calling.require_open(call.book, call.tool.target, writing=False)
    await joining.join(call)
    try:
        return await note_before(call, observe)
    except Unreadable as error:
        if isinstance(error, SessionGone):
            state = await database.run(joining.state_under_its_key, call)
            if state is not None:
                return state
        await joining.refuse_if_lost(call)
        reason = f"What this call does depends on the target's state, which is unreadable. {error}"
        raise Refusal(Code.TARGET_UNAVAILABLE, reason) from None


def expectation(template: Json | str, scope: Scope) -> Json | None:
    """`expect`, filled in; None where it says nothing or cannot be worked out yet."""
    try:
        return _mapping(scope.render(template)) or None
    except ExpressionError:
        return None


def shown_expectation(book: Rulebook, frozen: Frozen, before: Json | None) -> Json | None:
    """Worked out from masked values alone, so that no edit of the agent's can lay a secret open."""
    mask = masking.of(book.targets[frozen.operation.target].endpoint)
    try:
        scope = frozen.scope(args=mask.value(frozen.arguments), before=before)
    except ExpressionError:  # a reply that is nested too deeply
        return None
    expected: Json | None = mask.value(expectation(frozen.contract.expect, scope))
    return expected


def has_moved(call: Unmasked, part: Literal["before", "observed"], reading: Reading) -> bool:
    """Whether the target is no longer in a state that was stored, `volatile` keys apart."""
    now = reading.true_state if call.is_known(part) else reading.state
    volatile = call.contract.observe.volatile if call.contract.observe else []
    return bool(differences(call.state(part) or {}, now, ignoring=volatile))


def differences(one: Json, other: Json, *, ignoring: list[str]) -> list[str]:
    keys = sorted((set(one) | set(other)) - set(ignoring))
    return [key for key in keys if not (key in one and meets({key: one[key]}, other))]


def meets(expected: Json | None, state: Json | None) -> bool:
    """An empty expectation proves nothing. Compared as JSON, in which `true` is not 1."""
    if not expected or state is None:
        return False
    # A long integer from an answer is text, unless the call's own arguments hold it.
    return all(
        key in state
        and canonical.dumps(integers.as_text(value))
        == canonical.dumps(integers.as_text(state[key]))
        for key, value in expected.items()
    )


def _mapping(value: Any) -> Json:
    if not isinstance(value, dict):
        raise ExpressionError("a mapping was expected")
    return value
