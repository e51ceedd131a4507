"""The review page's fields, as one caller may see them. The API gives the same."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import reduce
from typing import Any

from approvals import quorum, transitions, undos
from approvals.models import Decision, Operation
from approvals.places import named
from approvals.preview import values
from approvals.quorum import Electorate
from approvals.states import Status
from approvals.types import Json
from gateway.catalog import rulebook
from gateway.identity.callers import Caller
from gateway.identity.models import User
from gateway.operations.call import defaults
from gateway.operations.call.incoming import asked_by
from gateway.operations.call.masking import Mask
from gateway.operations.call.stored import Frozen
from gateway.operations.checks import visibility, voters
from gateway.operations.records import recording
from gateway.policy.refusals import Code, Refusal

from . import effects, envelope, obstacles, review_context
from .offers import Actions as Actions
from .offers import actions as actions


@dataclass(frozen=True)
class Argument:
    name: str
    value: Any
    # Names of this argument, or of fields inside it, that the agent did not set.
    defaulted: list[str]
    injected: list[str]
    sensitive: bool
    editable: bool
    # It, or the fields inside it, that came as text and were converted.
    converted: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Needed:
    rule: str  # empty when no rule matched
    groups: list[str] | None
    quorum: int
    second_factor: bool
    escalates_to: list[str]
    have: list[str]  # names
    eligible: list[str]


@dataclass(frozen=True)
class Vote:
    by: str
    on_behalf_of: str | None
    decision: str
    comment: str | None
    at: str
    counts: bool  # False after an edit, a new preview, a revocation or the loss of its seat
    seat_was_filled: bool = False  # by an earlier vote, so that this one does not count either


@dataclass(frozen=True)
class Review:
    summary: str
    consequence: str
    klass: str
    reversibility: str | None
    amount: Json | None
    target: str
    tool: str
    resources: list[str]
    arguments: list[Argument]
    verifiable: bool
    # none: no `observe`; later: read at execution; failed: being retried; read; hidden: from you;
    # effect: see `effect`.
    state: str
    before: Json | None
    expected: Json | None
    observed: Json | None
    operator: str
    agent: str
    agent_reason: str | None
    rules: list[Json]  # every rule: {rule, when, then, matched}
    needed: list[Needed]
    votes: list[Vote]
    edits: list[Json]  # {by, changed}
    release: str
    possible_duplicate_of: str | None
    undo_of: str | None
    standing_approval: str | None
    unknown_on_resource: list[str]  # operations whose outcome is still unknown
    erased: bool
    # After an edit: the arguments as first given and as they are now, both without defaults.
    first_asked: Json | None = None
    now_asked: Json | None = None
    undone: Json | None = None  # as in the envelope
    waiting_on: list[str] = field(default_factory=list)  # the envelope's codes
    # The reader could approve it, but a delegate or a delegator has already filled their seat.
    seat_filled: bool = False
    # For a call that its target rehearsed, or would not: see `effects.Seen.as_json`.
    effect: Json | None = None
    # For a step of a plan: {plan, id, references, follows, predicted, unread, today}.
    step: Json | None = None
    # Its contract pins it to its state, so all of that state is part of what is decided.
    pinned: bool = False
    # Where its contract names a dry run: accepted, unanswered or skipped.
    dry_run: str | None = None
    # The connected account under which it runs.
    account: Json | None = None
    # What the agent sent and is not passed on: {argument, why}; why is not_given or dropped.
    left_out: list[Json] = field(default_factory=list)

    @property
    def has_masked_values(self) -> bool:
        return any(argument.sensitive for argument in self.arguments)

    def as_json(self) -> Json:
        fields = asdict(self)
        return {"class": fields.pop("klass"), **fields}


def of(caller: Caller, operation: Operation, *, revealed: bool = False) -> Review:
    return _review(caller, operation, _Gathered(caller, [operation]), revealed=revealed)


def of_each(caller: Caller, operations: Sequence[Operation]) -> list[Review]:
    """In as many queries as one takes. They are of one workspace, with payload and operator."""
    gathered = _Gathered(caller, operations)
    return [_review(caller, operation, gathered, revealed=False) for operation in operations]


class _Gathered:
    """What reviews need from beyond their own operations' rows."""

    def __init__(self, caller: Caller, operations: Sequence[Operation]) -> None:
        own = any(operation.operator_id == caller.user_id for operation in operations)
        self.book = rulebook.current(operations[0].workspace) if own else None
        self.electorate = voters.electorate(operations[0])
        approvers = User.objects.filter(pk__in=self.electorate.groups)
        self.names = dict(approvers.values_list("pk", "username"))
        self.unknown = review_context.unknown_neighbours(operations) if caller.in_browser else {}
        self.undone, self.obstacles = undos.done(operations), obstacles.of_each(operations)
        self.decisions: dict[str, list[Decision]] = defaultdict(list)
        cast = Decision.objects.filter(operation__in=operations).order_by("created_at")
        for decision in cast.select_related("approver", "on_behalf_of"):
            self.decisions[decision.operation_id].append(decision)

    def people(self, operation: Operation) -> Electorate:
        return replace(self.electorate, operator=operation.operator_id, authors=operation.authors)

    def approvals(self, operation: Operation) -> list[Decision]:
        cast = self.decisions[operation.id]
        return [each for each in cast if each.decision == "approve" and _counts(each, operation)]


def _review(caller: Caller, operation: Operation, gathered: _Gathered, *, revealed: bool) -> Review:
    payload = operation.payload
    card, request = payload.card or {}, payload.request or {}
    sees_state = visibility.sees_state(caller, operation, gathered.book)
    arguments, shown = [], dict.fromkeys(("before", "expected", "observed"))
    first_asked = now_asked = None
    left_out: list[Json] = []
    if request:
        frozen = Frozen(operation)
        mask = frozen.mask(revealed=revealed)
        arguments = _arguments(frozen, mask, sees_state)
        left_out = _left_out(frozen, mask)
        first_asked, now_asked = _first_and_now(request, mask)
        if sees_state:
            shown = {part: mask.over_state(getattr(payload, part)) for part in shown}
    blind = None if sees_state else card.get("blind_summary")
    amount = {"minor": operation.amount_minor, "currency": operation.currency}
    undone = gathered.undone.get(operation.id)
    effect = effects.of(caller, operation, revealed=revealed)
    return Review(
        summary=blind or _full_summary(operation),
        consequence="" if blind else card.get("consequence", ""),
        klass=operation.klass,
        reversibility=operation.reversibility or None,
        amount=None if operation.amount_minor is None else amount,
        target=operation.target,
        tool=operation.tool,
        resources=card.get("resources", []),
        arguments=arguments,
        verifiable=operation.verifiable,
        state=operation.preview if sees_state or operation.preview == "none" else "hidden",
        before=shown["before"],
        expected=shown["expected"],
        observed=shown["observed"],
        operator=operation.operator.username,
        agent=operation.agent,
        agent_reason=card.get("agent_reason"),
        rules=_rules(caller, operation),
        needed=[] if operation.plan_id else _needed(operation, gathered),
        votes=_votes(operation, gathered),
        edits=request.get("edits", []),
        release=operation.release,
        possible_duplicate_of=_if_visible(caller, operation.duplicate_of_id),
        undo_of=operation.undo_of_id,
        standing_approval=operation.standing_id,
        unknown_on_resource=gathered.unknown.get(operation.id, [])[:20],
        erased=not request,
        first_asked=first_asked,
        now_asked=now_asked,
        undone=envelope.about_undo(undone) if undone else None,
        waiting_on=list(map(str, gathered.obstacles.get(operation.id, []))),
        seat_filled=caller.in_browser and _seat_filled(caller.user_id, operation, gathered),
        effect=effect.as_json() if effect else None,
        step=_step(Frozen(operation), sees_state) if operation.plan_id and request else None,
        pinned=bool(request and request["contract"].get("pin")),
        dry_run=request.get("dry_run", "skipped") if _has_dry_run(request) else None,
        account=request.get("account"),
        left_out=left_out,
    )


def reveal(caller: Caller, operation_id: str) -> Review:
    """With the `sensitive` arguments in clear. It is recorded."""
    with recording.acting(caller, "reveal", operation_id) as caller:
        operation = visibility.find(caller, operation_id)
        if not visibility.eligible(caller, operation):
            raise Refusal(
                Code.FORBIDDEN, "Only an approver of this operation can reveal its values."
            )
        transitions.record(operation, "operation.revealed", **asked_by(caller))
    return of(caller, operation, revealed=True)


def summary(caller: Caller, operation: Operation) -> str:
    """Cheap enough for lists."""
    card = operation.payload.readable("card") or {}
    if card.get("blind_summary") and not visibility.sees_state(caller, operation):
        return str(card["blind_summary"])
    return _full_summary(operation)


def _full_summary(operation: Operation) -> str:
    card = operation.payload.readable("card") or {}
    return str(
        card.get("summary") or f"Run {operation.tool} on {operation.target or 'its targets'}"
    )


def _has_dry_run(request: Json) -> bool:
    return bool(request and request["contract"].get("rehearse"))


def _step(frozen: Frozen, sees_state: bool) -> Json:
    seen, waits = frozen.step, not frozen.operation.maybe_sent and frozen.operation.turn is None
    return {
        "plan": frozen.operation.plan_id,
        "id": seen["id"],
        "references": [
            {"argument": r.name, "step": r.step, "pointer": r.pointer} for r in frozen.references
        ],
        "follows": seen["follows"],
        # Once its turn has come, its state is a reading.
        "predicted": waits
        and bool(seen["baseline"] and (seen["same_read"] or seen["by_the_pack"])),
        "unread": seen["unread"] if waits else None,
        "today": seen.get("today") if waits and sees_state else None,
    }


def _if_visible(caller: Caller, operation_id: str | None) -> str | None:
    """An agent must not learn the ids of another agent's operations."""
    seen = caller.in_browser or visibility.with_steps(caller).filter(pk=operation_id).exists()
    return operation_id if seen else None


def _rules(caller: Caller, operation: Operation) -> list[Json]:
    """The policy's text is for people; an agent learns only which rules held its call."""
    if caller.in_browser:
        return list(operation.verdicts)
    return [{**verdict, "when": None} for verdict in operation.verdicts if verdict["matched"]]


def _arguments(frozen: Frozen, mask: Mask, sees_state: bool) -> list[Argument]:
    def within(name: str, dotted: list[str]) -> list[str]:
        return [each for each in dotted if f"{each}.".startswith(f"{name}.")]

    pinned = frozen.pinned(frozen.before) if frozen.contract.pin and sees_state else None
    arguments = pinned or frozen.arguments
    places = {name: named(name, arguments) for name in (frozen.contract.pin if pinned else ())}
    given = {n for n, at in places.items() if at[-1] in defaults.holder_of(frozen.arguments, at)}
    injected = [*frozen.request["injected"], *(name for name in places if name not in given)]
    converted = [(first, path) for how, first, path in _conversions(frozen, mask) if how == "text"]
    return [
        Argument(
            name=name,
            value=value,
            defaulted=within(name, frozen.request["defaulted"]),
            injected=within(name, injected),
            sensitive=bool(within(name, frozen.contract.sensitive)) or value != arguments[name],
            editable=bool(within(name, frozen.contract.editable)),
            converted=[path for first, path in converted if first == name],
        )
        for name, value in mask.over_arguments(arguments).items()
    ]


def _left_out(frozen: Frozen, mask: Mask) -> list[Json]:
    notes = _conversions(frozen, mask)
    return [{"argument": path, "why": how} for how, _, path in notes if how != "text"]


def _conversions(frozen: Frozen, mask: Mask) -> list[tuple[str, str, str]]:
    """How, in which argument, and where. The keys inside a sensitive value are part of it."""
    hidden = [named(name, frozen.arguments) for name in mask.contract.sensitive]
    found = []
    for note in frozen.request.get("converted", ()):
        how, place = note["how"], note["place"]
        keys = tuple(key for key in place if isinstance(key, str))
        if any(len(each) < len(keys) and keys[: len(each)] == each for each in hidden):
            how, place = "text", place[:1]
        found.append((how, place[0], mask.over(reduce(values.within, place, ""))))
    return list(dict.fromkeys(found))


def _first_and_now(request: Json, mask: Mask) -> tuple[Json | None, Json | None]:
    if (first := request.get("first_asked")) is None:
        return None, None
    # An edit may have replaced a sensitive value, so each side is masked for the values of both.
    masks = mask, Mask(mask.contract, first, mask.values)
    now = defaults.without_defaults(request, {})
    for each in masks:
        first, now = each.over_arguments(first), each.over_arguments(now)
    return first, now


def _seat_filled(person: str, operation: Operation, gathered: _Gathered) -> bool:
    people, demands = gathered.people(operation), quorum.load(operation.demands)
    if operation.status != Status.PENDING or not people.may_decide(person, demands):
        return False
    cast = gathered.approvals(operation)
    if own := next((vote for vote in cast if vote.approver_id == person), None):
        return _adds_nothing(own, cast, people, operation)
    return not people.seats_left(person, people.principals(person), demands, cast)


def _adds_nothing(
    vote: Decision, cast: list[Decision], people: Electorate, operation: Operation
) -> bool:
    """Whether it has a seat, and earlier votes had filled that."""
    mine = vote.approver_id, [vote.on_behalf_of_id], quorum.load(operation.demands)
    earlier = cast[: cast.index(vote)]
    return bool(people.seats_left(*mine, [])) and not people.seats_left(*mine, earlier)


def _needed(operation: Operation, gathered: _Gathered) -> list[Needed]:
    names, electorate = gathered.names, gathered.people(operation)
    cast = gathered.approvals(operation)
    return [
        Needed(
            rule=demand.rule,
            groups=None if demand.open_to is None else sorted(demand.open_to),
            quorum=demand.quorum,
            second_factor=demand.second_factor,
            escalates_to=[] if demand.escalated else list(demand.escalate_to),
            have=sorted(names[seat] for seat in electorate.seats_filled(demand, cast)),
            eligible=sorted(name for pk, name in names.items() if electorate.seated(pk, demand)),
        )
        for demand in quorum.load(operation.demands)
    ]


def _votes(operation: Operation, gathered: _Gathered) -> list[Vote]:
    people, cast = gathered.people(operation), gathered.approvals(operation)
    demands = quorum.load(operation.demands)
    needless = [vote for vote in cast if _adds_nothing(vote, cast, people, operation)]
    # Once it is decided, a later change of roles takes nothing from a vote.
    unseated = [
        vote
        for vote in (cast if operation.status == Status.PENDING else ())
        if not any(people.seats_filled(demand, [vote]) for demand in demands)
    ]
    return [
        Vote(
            by=decision.approver.username,
            on_behalf_of=decision.on_behalf_of.username if decision.on_behalf_of else None,
            decision=decision.decision,
            comment=decision.comment,
            at=decision.created_at.isoformat(),
            counts=_counts(decision, operation) and decision not in (*needless, *unseated),
            seat_was_filled=decision in needless,
        )
        for decision in gathered.decisions[operation.id]
    ]


def _counts(decision: Decision, operation: Operation) -> bool:
    return decision.digest == operation.digest and not decision.voided_at
