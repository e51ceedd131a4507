"""Who may decide, and whether enough of them have. Pure: people come in as snapshots."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import product
from typing import Any, Protocol

from .formats import Format

_STORED = Format("demand")


@dataclass(frozen=True)
class Demand:
    """What one rule asks for. An operation needs every one of its demands met."""

    rule: str  # empty for what is asked when no rule says otherwise
    groups: Sequence[str] | None = None  # None: anyone with the role
    quorum: int = 1
    self_approval: bool = False
    second_factor: bool = False
    remind: float | None = None  # seconds
    escalate_after: float | None = None
    escalate_to: Sequence[str] = ()
    escalated: bool = False
    signature: bool = False

    def as_json(self) -> dict[str, Any]:
        stored = asdict(self)
        if not self.signature:  # So that it equals the same demand as an earlier release stored it.
            del stored["signature"]
        return stored

    @property
    def open_to(self) -> set[str] | None:
        return self._with(self.escalate_to if self.escalated else ())

    @property
    def ever_open_to(self) -> set[str] | None:
        return self._with(self.escalate_to)

    def implies(self, other: "Demand") -> bool:
        """Whether meeting this demand always meets the other."""
        mine, theirs = self.ever_open_to, other.ever_open_to
        return (
            (theirs is None or (mine is not None and mine <= theirs))
            and self.quorum >= other.quorum
            and self.self_approval <= other.self_approval
            and self.second_factor >= other.second_factor
            and self.signature >= other.signature
        )

    def _with(self, more: Iterable[str]) -> set[str] | None:
        return None if self.groups is None else {*self.groups, *more}


def dump(demands: Iterable[Demand]) -> list[dict[str, Any]]:
    return [_STORED.dump(demand.as_json()) for demand in demands]


def load(stored: Iterable[dict[str, Any]]) -> list[Demand]:
    return [Demand(**_STORED.load(demand)) for demand in stored]


def cover(held: Sequence[Demand], asked: Iterable[Demand]) -> bool:
    return all(any(mine.implies(theirs) for mine in held) for theirs in asked)


def keeping_signature(earlier: Iterable[Demand], demands: Sequence[Demand]) -> list[Demand]:
    """An edit takes no signature, so it must not be able to take a request out of needing one."""
    signed = any(demand.signature for demand in earlier)
    return [replace(demand, signature=True) if signed else demand for demand in demands]


def audience(demands: Iterable[Demand]) -> str:
    names = {name for demand in demands for name in demand.open_to or "*"}
    return f"|{'|'.join(sorted(names))}|" if names else ""


class Ballot(Protocol):
    @property
    def approver_id(self) -> str: ...
    @property
    def on_behalf_of_id(self) -> str | None: ...
    @property
    def second_factor(self) -> bool: ...
    @property
    def signature_id(self) -> int | None: ...


@dataclass(frozen=True)
class Electorate:
    """The people who have the approver role at this moment, as one operation sees them."""

    groups: Mapping[str, Sequence[str]]  # by person's id
    operator: str
    authors: Sequence[str] = ()
    delegations: Sequence[tuple[str, str]] = field(default=())  # (delegator, delegate), in force

    def seated(self, person: str | None, demand: Demand) -> bool:
        """Whether a person may vote on this demand in their own right."""
        if person is None or person not in self.groups:
            return False
        if self._asked_for_it(person) and not demand.self_approval:
            return False
        return demand.open_to is None or not demand.open_to.isdisjoint(self.groups[person])

    def seat(self, person: str, on_behalf_of: str | None, demand: Demand) -> str | None:
        """Whose seat a vote fills. A person fills one, and a seat is filled once."""
        if self.seated(person, demand):
            return person
        may_stand_in = person in self.groups and not self._asked_for_it(person)
        return on_behalf_of if may_stand_in and self.seated(on_behalf_of, demand) else None

    def principals(self, person: str) -> list[str | None]:
        """For whom a person may vote: None for themselves, then those who delegated to them."""
        return [None, *(giver for giver, taker in self.delegations if taker == person)]

    def may_decide(self, person: str, demands: Iterable[Demand]) -> bool:
        principals = self.principals(person)
        return any(self.seat(person, p, demand) for demand in demands for p in principals)

    def seats_filled(self, demand: Demand, ballots: Iterable[Ballot]) -> set[str]:
        seats = (
            self.seat(ballot.approver_id, ballot.on_behalf_of_id, demand)
            for ballot in ballots
            if (ballot.second_factor or not demand.second_factor)
            and (not demand.signature or ballot.signature_id)
        )
        return {seat for seat in seats if seat}

    def seats_left(
        self,
        person: str,
        principals: Iterable[str | None],
        demands: Iterable[Demand],
        ballots: Sequence[Ballot],
    ) -> int:
        """How many of the seats that a person could fill, for these principals, are empty."""
        return sum(
            bool(seat := self.seat(person, principal, demand))
            and seat not in self.seats_filled(demand, ballots)
            for demand, principal in product(demands, principals)
        )

    def satisfied(self, demands: Iterable[Demand], ballots: Sequence[Ballot]) -> bool:
        return all(len(self.seats_filled(d, ballots)) >= d.quorum for d in demands)

    def unmeetable(self, demands: Iterable[Demand]) -> Demand | None:
        """A demand that too few people could meet, even after escalation."""
        for demand in demands:
            widest = Demand(**{**demand.as_json(), "escalated": True})
            if sum(self.seated(person, widest) for person in self.groups) < demand.quorum:
                return demand
        return None

    def _asked_for_it(self, person: str) -> bool:
        return person == self.operator or person in self.authors
