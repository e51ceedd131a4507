"""A contract's `observe` or `confirm`: the one read behind previews, staleness and proof."""

import asyncio
from dataclasses import dataclass
from typing import Any

from audit import canonical
from gateway.catalog.rulebook import Rulebook
from gateway.config.contracts import Confirm, Observe
from gateway.config.expressions import ExpressionError, Scope
from gateway.connectors.base import TargetError
from gateway.policy.refusals import Refusal

from . import arguments, targets
from .calls import Call, Json
from .frozen import as_variable

# While an agent waits for its answer.
PATIENCE_SECONDS = 10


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
        asked, _ = arguments.with_defaults(tool, who, _mapping(scope.render(how.args)))
        result = await targets.read(book, tool, arguments.with_injections(tool, who, asked))
        scope = scope.plus({"result": as_variable(result)})
        if how.absent and scope.holds(how.absent):
            return Reading({"exists": False}, None)
        if result.is_error:
            raise Unreadable(f"The target answered {how.tool} with an error.")
        return Reading(_mapping(scope.render(how.state)), result.headers.get("etag"))
    except ExpressionError as error:
        raise Unreadable(f"The answer to {how.tool} does not fit the contract.") from error
    except (Refusal, TargetError) as error:
        raise Unreadable(str(error)) from None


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
    targets.require_open(call.book, call.tool.target, writing=False)
    try:
        return await take_promptly(call.book, call.tool.target, observe, call.scope)
    except Unreadable as error:
        reason = f"What this call does depends on the target's state, which is unreadable. {error}"
        raise Refusal("target_unavailable", reason) from None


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
