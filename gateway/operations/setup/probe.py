"""An admin's own calls to a target. They take the gate; a probe needs grants like any write."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from approvals.models import Operation
from approvals.types import Json
from gateway.catalog import rulebook
from gateway.catalog.tools import Tool
from gateway.config.contracts import Contract, Observe
from gateway.config.expressions import ExpressionError, Scope
from gateway.connectors import runtime
from gateway.connectors.base import Result
from gateway.identity.callers import Caller
from gateway.identity.errors import Mistake
from gateway.operations.call import defaults, incoming
from gateway.operations.call.incoming import Call
from gateway.operations.call.stored import as_variable
from gateway.operations.control import administration
from gateway.operations.intake import gate
from gateway.operations.intake.reads import Unanswered
from gateway.operations.intake.repeats import Filed
from gateway.operations.upstream import observing, suspensions

_WHOLE_ANSWER = {"answer": "${{ result.json == null ? result.text : result.json }}"}


@dataclass(frozen=True, eq=False)
class _Probed(Tool):
    """A read, taken for a write of which it is expected that nothing changes."""

    original: Tool
    observe: Observe

    @cached_property
    def contract(self) -> Contract:
        return Contract.model_validate(
            self.original.contract.declared()
            | {
                "class": "write",
                "summary": "Probe ${{ tool }}: call it once, and see whether anything changes",
                "consequence": "It is classed as a read. If the state differs afterwards, "
                "the change stays and the target is suspended.",
                "observe": self.observe,
                "confirm": None,
                "expect": suspensions.UNCHANGED,
                "undo": None,
                "editable": [],
                "repeat_window": 0,
                "also_reads": True,
            }
        )

    @cached_property
    def contract_hash(self) -> str:
        """The probe goes stale with the contract that it tests."""
        return self.original.contract_hash


@dataclass(frozen=True)
class Trial:
    """What `observe` gives for one example of a write. The write is not called."""

    answer: Any  # the `result` of the contract's expressions
    state: Json | None = None
    expected: Json | None = None
    problem: str = ""
    asked: Json | None = None  # the read's arguments


def file(
    caller: Caller, target: str, name: str, given: Json, observer: str, observed_with: Json
) -> Operation:
    """Observe, call, observe again: an operation like any other write. Raises Refusal, Mistake."""
    _require_admin(caller, "probe")
    _read_tool(caller, target, name)
    if "${{" in json.dumps(observed_with):
        raise Mistake("The observing read takes plain values here, not expressions.")
    # The caller must be granted what is observed, and it must hold still by itself.
    first, second = (_read(caller, target, observer, observed_with) for _ in range(2))
    if first.is_error:
        raise Mistake(f"{observer} answered with an error: {first.text[:300]}")
    if _compared_part(first) != _compared_part(second):
        raise Mistake(f"{observer} answered differently twice in a row, so it can prove nothing.")
    observe = Observe(tool=observer, args=observed_with, state=_WHOLE_ANSWER)

    def as_a_write(call: Call) -> Tool | None:
        tool = call.book.tool(target, name)
        if tool is None or tool.can_write:
            return None
        return _Probed(target, tool.settings, tool.definition, tool, observe)

    filed = runtime.run(gate.call(caller, name, given, lookup=as_a_write))
    assert isinstance(filed, Filed)
    return filed.operation


def try_observe(caller: Caller, write: Tool, example: Json) -> Trial:
    """`write` has the contract under trial. Raises Refusal or Mistake."""
    _require_admin(caller, "trial")
    observe, who = write.contract.observe, incoming.who(caller, write, "op_trial")
    assert observe is not None
    try:
        asked, _ = defaults.with_defaults(write, who, example)
        scope = Scope({**who, "args": defaults.with_injections(write, who, asked)})
        observed_with = scope.render(observe.args)
    except ExpressionError as error:
        raise Mistake(f"The read's arguments cannot be made from this example: {error}") from None
    result = _read(caller, write.target, observe.tool, observed_with, trial=True)
    try:
        answer = as_variable(result)
    except ExpressionError as error:
        raise Mistake(f"The answer cannot be used: {error}.") from None
    try:
        state = observing.interpret(result, observe, scope).state
        expected = scope.plus({"before": state}).render(write.contract.expect)
    except observing.Unreadable:
        return Trial(answer, problem="The read answered with an error.")
    except ExpressionError as error:
        return Trial(answer, problem=str(error))
    if not isinstance(expected, dict):
        return Trial(answer, problem="What is expected must be a mapping.")
    if unknown := sorted(set(expected) - set(state)) if state != observing.ABSENT else []:
        return Trial(answer, state, expected, f"The state has no {unknown[0]}: it cannot verify.")
    return Trial(answer, state, expected, asked=observed_with)


def _require_admin(caller: Caller, what: str) -> None:
    """Checked and let go: the calls that follow must not hold the write lock."""
    with administration.as_a("admin", caller, what):
        pass


def _read_tool(caller: Caller, target: str, name: str) -> None:
    tool = rulebook.current(caller.workspace).tool(target, name)
    if tool is None or tool.can_write:
        raise Mistake(f"{name} is not an approved tool of class read.")
    if tool.reader:
        raise Mistake(f"{name} needs no probe or pairing: the target itself keeps it read-only.")


def _read(caller: Caller, target: str, name: str, given: Any, *, trial: bool = False) -> Result:
    _read_tool(caller, target, name)

    def only_a_read(call: Call) -> Tool | None:
        tool = call.book.tool(target, name)
        return None if tool is None or tool.can_write else tool

    try:
        answer = runtime.run(gate.call(caller, name, given, lookup=only_a_read, trial=trial))
    except Unanswered as error:
        raise Mistake(f"{name} gave no answer: {error}") from None
    if isinstance(answer, Filed):
        raise Mistake(f"A rule or a budget applies to {name}: see {answer.operation.id}.")
    return answer


def _compared_part(result: Result) -> Any:
    variables = result.variables()
    return variables["text"] if variables["json"] is None else variables["json"]
