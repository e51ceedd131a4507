"""A contract's `observe` or `confirm`: the one read behind previews, staleness and proof."""

import asyncio
from dataclasses import dataclass
from typing import Any

from approvals.types import Json
from audit import canonical
from gateway.catalog.rulebook import Rulebook
from gateway.config.contracts import Confirm, Observe
from gateway.config.expressions import ExpressionError, Scope
from gateway.connectors.base import Result, TargetError
from gateway.operations.call import defaults
from gateway.operations.call.incoming import Call
from gateway.operations.call.stored import as_variable
from gateway.policy.refusals import Code, Refusal

from . import calling

# While an agent waits for its answer.
PATIENCE_SECONDS = 10
ABSENT = {"exists": False}


class Unreadable(Exception):
    """The message is for anyone who may see the operation, so it quotes nothing that was read."""


@dataclass(frozen=True)
class Reading:
    state: Json
    etag: str | None


async def take(book: Rulebook, target: str, how: Observe | Confirm, scope: Scope) -> Reading:
    tool = book.tool(target, how.tool)
    if tool is None or tool.can_write:
        raise Unreadable(f"{how.tool} is not a pinned tool of class read.")
    try:
        who = {**scope.variables, "tool": tool.name}
        asked, _ = defaults.with_defaults(tool, who, _mapping(scope.render(how.args)))
        result = await calling.read(book, tool, defaults.with_injections(tool, who, asked))
        return interpret(result, how, scope)
    except ExpressionError as error:
        raise Unreadable(f"The answer to {how.tool} does not fit the contract.") from error
    except (Refusal, TargetError) as error:
        raise Unreadable(str(error)) from None


def interpret(result: Result, how: Observe | Confirm, scope: Scope) -> Reading:
    """The state that a read's answer shows. Raises Unreadable or ExpressionError."""
    scope = scope.plus({"result": as_variable(result)})
    if how.absent and scope.holds(how.absent):
        return Reading(dict(ABSENT), None)
    if result.is_error:
        raise Unreadable(f"The target answered {how.tool} with an error.")
    return Reading(_mapping(scope.render(how.state)), result.headers.get("etag"))


async def take_promptly(book: Rulebook, target: str, how: Observe | Confirm, scope: Scope) -> Json:
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            return (await take(book, target, how, scope)).state
    except TimeoutError:
        raise Unreadable(f"The target did not answer in {PATIENCE_SECONDS} s.") from None


async def state_to_classify(call: Call) -> Json:
    observe = call.tool.contract.observe
    if observe is None:
        raise ExpressionError("`before` needs `observe`")
    calling.require_open(call.book, call.tool.target, writing=False)
    try:
        return await take_promptly(call.book, call.tool.target, observe, call.scope)
    except Unreadable as error:
        reason = f"What this call does depends on the target's state, which is unreadable. {error}"
        raise Refusal(Code.TARGET_UNAVAILABLE, reason) from None


def expectation(template: Json | str, scope: Scope) -> Json | None:
    """`expect`, filled in; None where it says nothing or cannot be worked out yet."""
    try:
        return _mapping(scope.render(template)) or None
    except ExpressionError:
        return None


def differences(one: Json, other: Json, *, ignoring: list[str]) -> list[str]:
    keys = sorted((set(one) | set(other)) - set(ignoring))
    return [key for key in keys if not (key in one and meets({key: one[key]}, other))]


def meets(expected: Json | None, state: Json | None) -> bool:
    """An empty expectation proves nothing. Compared as JSON, in which `true` is not 1."""
    if not expected or state is None:
        return False
    return all(
        key in state and canonical.dumps(value) == canonical.dumps(state[key])
        for key, value in expected.items()
    )


def _mapping(value: Any) -> Json:
    if not isinstance(value, dict):
        raise ExpressionError("a mapping was expected")
    return value
