"""An approver changes the arguments: a new revision, through the whole gate, with no old votes."""

import copy
from collections.abc import Sequence
from contextlib import suppress

from django.db import transaction
from django.utils import timezone

from approvals import bounds, quorum, signals, standing_status, transitions
from approvals.models import Operation, Reservation
from approvals.places import named
from approvals.types import Json
from gateway.catalog import rulebook
from gateway.config.expressions import ExpressionError
from gateway.connectors import runtime
from gateway.identity import credentials
from gateway.identity.callers import Caller
from gateway.identity.models import User
from gateway.operations.call import defaults
from gateway.operations.call.incoming import Call, asked_by
from gateway.operations.call.stored import Frozen, Unmasked
from gateway.operations.checks import disclosure, revalidation, visibility, voters
from gateway.operations.intake import (
    budgets,
    dry_runs,
    effects,
    filing,
    freezing,
    gate,
    masked_values,
    repeats,
)
from gateway.operations.intake.arguments import Again
from gateway.operations.records import recording
from gateway.operations.upstream import calling, observing
from gateway.policy import rules
from gateway.policy.refusals import Code, Refusal
from gateway.policy.rules import Verdict

from . import decisions

ANOTHER_RESOURCE = (
    "This edit names another resource, which you are not granted to read. "
    "Reject the request, and ask for a new one."
)


def edit(
    caller: Caller, operation_id: str, digest: str, changes: Json, *, remove: Sequence[str] = ()
) -> Operation:
    """`changes` replaces top-level arguments; the others stay, the sensitive ones unseen."""
    with recording.acting(caller, "edit", operation_id) as caller:
        operation = _editable(caller, operation_id, digest)
        call = _as_the_requester(operation, changes, remove)
    try:
        verdict = runtime.run(_through_the_gate(call, operation))
    except Refusal as refusal:
        recording.refused_now(caller, refusal, what="edit", operation=operation.id)
        raise
    with recording.acting(caller, "edit", operation_id) as caller:
        operation = _editable(caller, operation_id, digest)
        with transaction.atomic():
            _revise(caller, operation, call, verdict)
        revalidation.stop_if_void(operation)
    return operation


def edit_and_approve(
    caller: Caller,
    operation_id: str,
    digest: str,
    changes: Json,
    *,
    remove: Sequence[str] = (),
    comment: str = "",
) -> Operation:
    """The editor's vote is cast only where it counts, and only if the rest is as they saw it."""
    decisions.check_words(comment)
    seen = visibility.find(caller, operation_id)
    operation = edit(caller, operation_id, digest, changes, remove=remove)
    if _same_ground(seen, operation) and visibility.eligible(caller, operation):
        # The edit stands if the vote needs a fresh sign-in: the page then asks for it.
        with suppress(Refusal):
            return decisions.decide(caller, operation.id, "approve", operation.digest, comment)
    return operation


def _same_ground(seen: Operation, edited: Operation) -> bool:
    return seen.klass == edited.klass and seen.payload.before == edited.payload.before


def _editable(caller: Caller, operation_id: str, digest: str) -> Operation:
    operation = visibility.find(caller, operation_id)
    decisions.require_open(operation, digest)
    voters.seat_for(caller, operation, approving=False)
    if operation.is_plan:
        raise Refusal(
            Code.FORBIDDEN, "A plan is not edited. Reject it, with a comment on the step."
        )
    return operation


def _as_the_requester(operation: Operation, changes: Json, remove: Sequence[str]) -> Call:
    requester = credentials.standing_now(
        operation.workspace, operation.operator_id, operation.token_id
    )
    assert requester  # `require_open` has just found it so
    book, request = rulebook.current(operation.workspace), Frozen(operation).request
    given = defaults.without_defaults(request, changes)
    kept = {name: value for name, value in given.items() if name in changes or name not in remove}
    call = Again(requester, book, operation.tool, kept, id=operation.id)
    call.session = Frozen(operation).requester.session
    edited = {*changes, *remove}
    call.converted = [n for n in request.get("converted", ()) if n["place"][0] not in edited]
    call.tool = book.targets[operation.target].tools[operation.tool]
    return call


async def _through_the_gate(call: Call, operation: Operation) -> Verdict:
    await gate.examine(call)
    if call.tool.name != operation.tool:
        raise Refusal(Code.INVALID_ARGUMENTS, "An edit cannot change the tool.")
    await masked_values.refuse_writing_back(call)
    calling.require_open(call.book, call.tool.target, writing=call.klass != "read")
    await effects.find_out(call, for_another=True)
    verdict = gate.apply_rules(call)
    filing.require_not_denied(verdict)
    await filing.take_preview(call)
    await dry_runs.try_out(call)
    return verdict


def _authors(edits: list[Json], editable: Sequence[str]) -> list[str]:
    """Every edit counts: one made while the call was a `write` is still in it as an `operate`."""
    names = {
        edit["by"]
        for edit in edits
        for name in edit["changed"]
        if not any(f"{name}.".startswith(f"{allowed}.") for allowed in editable)
    }
    return list(User.objects.filter(username__in=names).values_list("pk", flat=True))


def _reads_elsewhere(call: Call, old: Json) -> bool:
    """Whether arguments that are not `editable` now lead to another resource or another read."""
    contract = call.tool.contract
    # The old arguments, with only the changes that the contract invites.
    invited = copy.deepcopy(old)
    for name in contract.editable:
        *parents, last = named(name, {**old, **call.asked})
        source, holder = (
            defaults.holder_of(each, (*parents, last)) for each in (call.asked, invited)
        )
        holder.pop(last, None)
        holder.update({last: source[last]} if last in source else {})

    def places(asked: Json) -> object:
        arguments = defaults.with_injections(call.tool, call.who, asked)
        return call.scope.plus({"args": arguments}).render(
            [contract.resource, contract.observe and contract.observe.args]
        )

    try:
        return places(invited) != places(call.asked)
    except (ExpressionError, Refusal):
        return True


def _shows_other_rows(call: Call, operation: Operation) -> bool:
    """Anyone who decides may narrow a change. To widen it would be to browse the target."""
    if call.rehearsal is None:
        return False
    was = Unmasked(operation)
    # What it reads can come out in the values that it writes.
    return bool(
        call.rehearsal.inspection.reads
        or not set(call.resources or ()) <= set(was.resources or ())
        or not effects.footprint(call, call.rehearsal.effect) <= effects.footprint(call, was.effect)
    )


def _revise(editor: Caller, operation: Operation, call: Call, verdict: Verdict) -> None:
    request = Frozen(operation).request
    old = request["asked"]
    changed = observing.differences(bounds.fields(old), bounds.fields(call.asked), ignoring=[])
    if not changed:
        raise Refusal(Code.INVALID_ARGUMENTS, "Nothing was changed.")
    edits = [*request["edits"], {"by": editor.name, "changed": changed}]
    # An edit under the first release did not keep it, and then it stays unknown.
    first = (
        request.get("first_asked") if request["edits"] else defaults.without_defaults(request, {})
    )
    if {operation.klass, call.klass} & {"operate", "destructive"}:
        authors = _authors(edits, call.tool.contract.editable)
        operation.authors = sorted({*operation.authors, *authors})
    twin = repeats.unsettled_twin(call, besides=operation)
    operation.duplicate_of = twin or operation.duplicate_of
    operation.revision += 1
    operation.edited_fingerprint = call.fingerprint
    operation.lease, operation.lease_until, operation.reads = "", None, 0
    operation.updated_at = timezone.now()

    # An edit never runs by itself, even if a rule would have allowed the new arguments.
    demands = verdict.demands or [rules.default_demand(call.book.document)]
    demands = quorum.keeping_signature(quorum.load(operation.demands), demands)
    elsewhere = _shows_other_rows(call, operation) or _reads_elsewhere(call, old)
    freezing.freeze(operation, call, verdict, demands)
    if elsewhere and not disclosure.may_read_state(editor, call.book, Frozen(operation)):
        raise Refusal(Code.FORBIDDEN, ANOTHER_RESOURCE)
    operation.payload.request = {**operation.payload.request, "edits": edits, "first_asked": first}
    voters.require_enough(operation, demands)
    operation.reservations.all().delete()
    Reservation.objects.bulk_create(budgets.shares(operation, verdict.budgets))
    operation.touches.all().delete()
    freezing.save_touches(operation, call)
    operation.save()
    operation.payload.save()
    for standing in standing_status.live(operation.workspace).filter(origin=operation):
        standing_status.change(standing, "revoked", actor="system")
    transitions.record(operation, "operation.edited", **asked_by(editor))
    signals.amended.send(Operation, operation=operation, why="edited")
