"""The gate's step for a tool whose resources, class and effect only its target can tell."""

from collections.abc import Iterator
from contextlib import contextmanager

from approvals.types import Json
from gateway.connectors import masking, registry
from gateway.connectors.base import TargetError
from gateway.connectors.rehearsals import Inspection, Outdated, Rejected, TooMuch
from gateway.operations.call.incoming import Call
from gateway.operations.checks import disclosure, permissions
from gateway.operations.upstream import rehearsing as asking
from gateway.policy.refusals import Code, Refusal


class AcrossTables(Refusal):
    """See `Rejected.across_tables`."""


async def find_out(
    call: Call, *, for_another: bool = False, rehearsing: bool = True, lenient: bool = False
) -> Inspection | None:
    """Nothing is run before the grants are checked, and they are checked again on what ran.

    With `for_another` the refusals go to someone who is not the caller. With `lenient` the
    target's objection to the call is given, and not raised.
    """
    if call.tool.reader is None:
        return None
    with _refusing(call, for_another):
        adopt(call, inspection := await asking.inspect(call))
        if inspection.rejection and not lenient:
            raise inspection.rejection
        if call.tool.rehearsed and rehearsing:
            call.rehearsal = await asking.rehearse(call)
            call.effect = call.rehearsal.measure
            adopt(call, call.rehearsal.inspection)
    return inspection


def footprint(call: Call, effect: Json) -> set[tuple[str, ...]]:
    """What an effect on the call's target overwrites."""
    return registry.footprint(call.tool.settings.kind, effect)


def adopt(call: Call, found: Inspection) -> None:
    """Take the resources and the class that the target names, and check the grants for them."""
    caller, book, tool = call.caller, call.book, call.tool
    if found.destructive:
        call.klass = "destructive"
    elif found.operates and call.klass == "write":
        call.klass = "operate"
    call.depends_on = found.depends_on
    mentioned = [
        name
        for name in found.mentions
        if call.trial or disclosure.reading(caller, book, tool, call.scope, [name]) == "allow"
    ]
    call.resources = list(dict.fromkeys([*found.changes, *found.reads, *mentioned]))
    if not tool.can_write:
        call.resources = call.resources or None
    call.needs = {
        "changes": list(found.changes),
        "reads": list(found.reads),
        "unbounded": found.unbounded,
        **({"operates": list(found.operates)} if found.operates else {}),
    }
    if call.trial:
        return
    permissions.require_as_named(caller, book, tool, call.klass, call.needs)
    # Or a write could copy what a rule keeps from being read.
    copies = tool.can_write and found.reads
    if copies and disclosure.reading(caller, book, tool, call.scope, found.reads) != "allow":
        raise Refusal(Code.POLICY_DENIED, "A rule forbids or holds a read that this call makes.")


@contextmanager
def _refusing(call: Call, for_another: bool) -> Iterator[None]:
    caller, book, tool = call.caller, call.book, call.tool
    try:
        yield
    except Rejected as error:
        may_hear = not error.quotes or (
            not for_another
            and disclosure.reading(caller, book, tool, call.scope, error.quotes) == "allow"
        )
        words = str(error) if may_hear else error.plain
        mask = masking.of(book.targets[tool.target].endpoint)
        kind = AcrossTables if error.across_tables else Refusal
        raise kind(_code(error), mask.message(words, 6000)) from None
    except TargetError as error:
        reason = (
            f"Only the target can tell what this call would do, and it cannot just now. {error}"
        )
        raise Refusal(Code.TARGET_UNAVAILABLE, reason) from None


def _code(error: Rejected) -> Code:
    if isinstance(error, Outdated):
        return Code.STATE_CHANGED
    return Code.LIMIT_EXCEEDED if isinstance(error, TooMuch) else Code.INVALID_ARGUMENTS
