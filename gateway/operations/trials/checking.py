"""Whether a written case gets the decision that it expects."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass

from gateway.catalog.rulebook import Rulebook
from gateway.connectors.rehearsals import Inspection
from gateway.identity.callers import Caller
from gateway.operations.call.incoming import Call
from gateway.operations.intake import gate
from gateway.policy.refusals import Code

from .cases import Case, Expected
from .judging import InspectionNeeded, Judgement, StateNeeded, explain, judge

# A slip of the pen is refused too. A case that expects one of these must say so.
_SLIPS = (Code.UNKNOWN_TOOL, Code.TOOL_DISABLED, Code.INVALID_ARGUMENTS, Code.POLICY_ERROR)


@dataclass(frozen=True)
class Checked:
    failures: list[str]
    explanation: list[str]


def check(book: Rulebook, case: Case) -> Checked:
    if strangers := case.spent.keys() - {budget.name for budget in book.document.budgets}:
        return Checked([f"`spent` names {min(strangers)!r}, which is not a budget"], [])
    caller = Caller(
        workspace=book.workspace,
        revision=book.revision,
        user_id=case.operator,
        name=case.operator,
        roles=frozenset({"operator"}),
        groups=tuple(case.groups),
        agent=case.agent,
        classes=frozenset(case.classes),
    )
    call = Call(caller, book, case.tool, case.arguments)
    inspection = effect = None
    if found := case.found:
        operated = found.changes if found.operates else ()
        inspection = Inspection(
            found.reads, found.changes, destructive=found.destructive, operates=operated
        )
        effect = (
            None if found.rows is None else {"rows": found.rows, "tables": sorted(found.changes)}
        )
    try:
        judgement = judge(
            call,
            before=case.before,
            spent=case.spent,
            lookup=gate.published,
            inspection=inspection,
            effect=effect,
        )
    except InspectionNeeded:
        advice = "give it as `found`, with `reads`, `changes`, `destructive` and `rows`"
        return Checked([f"only the target can tell what this call touches; {advice}"], [])
    except StateNeeded:
        return Checked(["this tool is classified by the target's state; give it as `before`"], [])
    failures = list(_failures(case.expect, judgement))
    if failures and (refusal := judgement.refusal):
        failures.append(f"{refusal.reason} {refusal.__cause__ or _hint(call)}".strip())
    return Checked(failures, explain(call, judgement))


def _failures(expected: Expected, got: Judgement) -> Iterator[str]:
    if expected.decision != got.decision:
        yield f"expected {expected.decision}, got {got}"
        return
    if expected.code is None and got.code in _SLIPS:
        yield f"it was denied as {got.code}; if that is meant, expect `code: {got.code}`"
    groups = {group for demand in got.demands for group in demand.groups or ()}
    for key, wanted, found in (
        ("code", expected.code, got.code),
        ("class", expected.klass, got.klass),
        ("quorum", expected.quorum, max((demand.quorum for demand in got.demands), default=0)),
        ("rules", _sorted(expected.rules), sorted(got.rules)),
        ("approvers", _sorted(expected.approvers), sorted(groups)),
        ("budgets", _sorted(expected.budgets), sorted(got.drawn)),
    ):
        if wanted is not None and wanted != found:
            yield f"{key}: expected {wanted!r}, got {found!r}"


def _sorted(names: list[str] | None) -> list[str] | None:
    return None if names is None else sorted(set(names))


def _hint(call: Call) -> str:
    if hasattr(call, "tool"):
        return ""
    if near := difflib.get_close_matches(call.name, list(call.book.tools), n=1, cutoff=0.7):
        return f"Did you mean {near[0]}?"
    return "A tool that the configuration does not describe needs `definitions`."
