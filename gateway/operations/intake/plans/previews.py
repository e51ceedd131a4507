"""A step's preview: the state in which it will find its resource after the steps before it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Any

from approvals.types import Json
from gateway.config import expressions
from gateway.config.contracts import Observe
from gateway.config.expressions import ExpressionError
from gateway.connectors import masking
from gateway.operations.call import references
from gateway.operations.call.incoming import Call
from gateway.operations.upstream import foresight, observing
from gateway.operations.upstream.observing import ABSENT, Reading
from gateway.policy.refusals import Code, Refusal

from .. import effects


class Unread(StrEnum):
    NOT_YET = auto()  # it depends on an earlier step
    FAILED = auto()


@dataclass
class Foreseen:
    tried: bool = False
    unread: Unread | None = None
    # The earlier writes to its resources; and the last of them that the same read observes.
    follows: list[str] = field(default_factory=list)
    same_read: str | None = None
    # The keys of its state that are expected of an earlier step, and were not read.
    predicted: list[str] = field(default_factory=list)
    by_the_pack: bool = False
    baseline: str | None = None
    # For SQL that is rehearsed only at its turn: what to mask until then, and what it does today.
    sensitive_values: list[str] = field(default_factory=list)
    today: str | None = None

    def stored(self) -> Json:
        return {name: value for name, value in vars(self).items() if name != "tried"}


# The earlier writes of the plan, each with its id.
Writes = Sequence[tuple[str, Call, Foreseen]]


async def take(seen: Foreseen, writes: Writes, call: Call) -> Json:
    """For a call whose class depends on the state, which therefore must be had."""
    await _read(seen, writes, call)
    if call.before is None:
        reason = "What this call does depends on the target's state, which cannot be read yet."
        raise Refusal(Code.TARGET_UNAVAILABLE, reason)
    return call.before


async def complete(seen: Foreseen, writes: Writes, call: Call) -> None:
    if call.klass != "read" and not call.tool.rehearsed and not seen.tried:
        await _read(seen, writes, call)
    if call.tool.contract.pin and call.before is None:
        reason = "It runs only on a state that was shown, and that cannot be read or foreseen now."
        raise Refusal(Code.TARGET_UNAVAILABLE, reason)
    unforeseen = call.tool.contract.pin and not (seen.same_read or seen.by_the_pack)
    if unforeseen and any(_does_the_like(other, call) for _, other, _ in _sharing(writes, call)):
        reason = (
            "It runs only on the state that was shown, and an earlier step changes that. "
            "Make one step of the two, or ask for this one after the plan."
        )
        raise Refusal(Code.INVALID_ARGUMENTS, reason)


async def rehearse(seen: Foreseen, writes: Writes, call: Call) -> None:
    """A rehearsal ignores the earlier steps, so it counts only where they do not matter."""
    if not call.tool.rehearsed:
        await effects.find_out(call)
        return
    inspection = await effects.find_out(call, rehearsing=False, lenient=True)
    assert inspection
    rejection, before = inspection.rejection, _sharing(writes, call)
    if not call.references and not (rejection and before):
        try:
            await effects.find_out(call)
        except effects.AcrossTables:
            if all(other.tool.target != call.tool.target for _, other, _ in writes):
                raise
        except Refusal as refusal:
            if not before or refusal.code not in (Code.INVALID_ARGUMENTS, Code.STATE_CHANGED):
                raise
    elif rejection and not before:
        await effects.find_out(call, rehearsing=False)
    before = _sharing(writes, call)
    seen.follows = [name for name, _, _ in before]
    if before and call.rehearsal and _may_be_altered(call, [other for _, other, _ in before]):
        # Or a trifling step in front would hide how much the next one changes.
        seen.today = call.rehearsal.summary
        seen.sensitive_values = list(call.rehearsal.sensitive_values)
        call.rehearsal = call.effect = None
    if call.rehearsal is None:
        seen.unread = Unread.NOT_YET
        stand_ins = {str(each.stand_ins[0]) for each in call.references}
        seen.sensitive_values += sorted(set(inspection.perhaps_sensitive) - stand_ins)


def for_the_pack(writes: Sequence[tuple[str, str, Json]]) -> list[Json]:
    return [{"id": name, "tool": tool, "args": arguments} for name, tool, arguments in writes]


async def _read(seen: Foreseen, writes: Writes, call: Call) -> None:
    seen.tried, observe = True, call.tool.contract.observe
    before = _sharing(writes, call)
    seen.follows = [name for name, _, _ in before]
    if observe is None:
        return
    told = for_the_pack([(name, other.tool.name, _labelled(other)) for name, other, _ in before])
    also = foresight.further_arguments(call.tool.settings, observe, told, call.references)
    if call.unprepared or (not also and _depends_on_a_reference(call, [observe.args])):
        seen.unread = Unread.NOT_YET
        return
    scope = call.scope.plus({"args": _labelled(call)}) if also else call.scope
    try:
        reading = await observing.read_promptly(
            call.book, call.tool.target, observe, scope, also, requester=call.requester
        )
    except observing.Unreadable:
        seen.unread = Unread.NOT_YET if before or call.references else Unread.FAILED
        return
    baseline = foresight.baseline(call.caller.workspace, observe, reading)
    alike = [each for each in before if _read_by(each[1]) == _read_by(call) is not None]
    if alike and not also:
        seen.same_read, other, theirs = alike[-1]
        if (later := _after(seen, other, theirs, reading)) is None:
            seen.unread = Unread.NOT_YET
            return
        reading = later
    seen.baseline, seen.by_the_pack = baseline, bool(also)
    call.before, call.unmasked_before = reading.state, reading.unmasked


def _after(seen: Foreseen, earlier: Call, theirs: Foreseen, now: Reading) -> Reading | None:
    """The reading, with what the earlier step and those before it are expected to leave."""
    expect = earlier.tool.contract.expect
    true = observing.expectation(expect, earlier.scope)
    if true is None or theirs.unread or _depends_on_a_reference(earlier, expect):
        return None
    hide = masking.of(earlier.book.targets[earlier.tool.target].endpoint).value
    masked = earlier.scope.plus({"args": hide(earlier.arguments), "before": earlier.before})
    shown = hide(observing.expectation(expect, masked) or true)
    if true.get("exists") is False:
        seen.predicted = list(ABSENT)
        return Reading(dict(ABSENT), None)
    carried = [key for key in theirs.predicted if earlier.before != ABSENT]
    true = {key: (earlier.unmasked_before or earlier.before or {})[key] for key in carried} | true
    shown = {key: (earlier.before or {})[key] for key in carried} | shown
    # What is made anew has nothing of what is there now.
    anew = (ABSENT in (now.state, earlier.before) and theirs.same_read) or now.state == ABSENT
    seen.predicted = [key for key in true if anew or key in now.true_state]
    state, true_state = (
        ({} if anew else base) | {key: expected.get(key) for key in seen.predicted}
        for base, expected in ((now.state, shown), (now.true_state, true))
    )
    return Reading(state, None, None if state == true_state else true_state)


def _sharing(writes: Writes, call: Call) -> Writes:
    """A call that names no resource may be about any of its target's."""
    mine = {*(call.resources or ()), *call.depends_on}
    return [
        (name, other, seen)
        for name, other, seen in writes
        if other.tool.target == call.tool.target
        and (not mine or not other.resources or not mine.isdisjoint(other.resources))
    ]


def _read_by(call: Call) -> tuple[str, Any] | None:
    """None where the state is of the call's own operation, which no other can bring about."""
    observe: Observe | None = call.tool.contract.observe
    if observe is None or expressions.mentions(observe.state, "operation"):
        return None
    with suppress(ExpressionError):
        return observe.tool, call.scope.render(observe.args)
    return None


def _does_the_like(earlier: Call, call: Call) -> bool:
    """The same tool on the same thing, such as a second refund of one charge."""
    observe = call.tool.contract.observe
    if observe is None or earlier.tool.name != call.tool.name or call.references:
        return False
    theirs = call.scope.plus({"args": earlier.arguments})  # so that only the arguments differ
    try:
        return bool(theirs.render(observe.args) == call.scope.render(observe.args))
    except ExpressionError:
        return False


def _labelled(call: Call) -> Json:
    if not call.references:
        return call.arguments
    return call.sent_with(references.with_labels(call.asked, call.references))


def _depends_on_a_reference(call: Call, template: Any) -> bool:
    try:
        return bool(call.references) and call.scope.render(template) != call.other_scope.render(
            template
        )
    except ExpressionError:
        return True


def _may_be_altered(call: Call, earlier: list[Call]) -> bool:
    """Whether its rehearsal found no rows, or rows or columns that an earlier step may change."""
    assert call.rehearsal
    if call.rehearsal.measure is None:
        return False
    if any(each.rehearsal and each.rehearsal.measure is None for each in earlier):
        return True
    ours = effects.footprint(call, call.rehearsal.effect)
    theirs = (effects.footprint(call, each.rehearsal.effect) for each in earlier if each.rehearsal)
    return not call.rehearsal.measure["rows"] or any(not ours.isdisjoint(rows) for rows in theirs)
