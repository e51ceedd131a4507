"""What a call does to each object. An effect holds these as they truly are, and as shown."""

from dataclasses import asdict, dataclass, field
from enum import StrEnum, auto

from approvals.types import Json

from . import objects, risks, secret_values
from .intents import Intent, Verb
from .references import Ref


class Action(StrEnum):
    CREATED = auto()
    CHANGED = auto()
    DELETED = auto()
    UNCHANGED = auto()


class Outcome(StrEnum):
    WRITTEN = auto()
    UNANSWERED = "sent without an answer"
    NOT_WRITTEN = "not written"


@dataclass(frozen=True)
class Change:
    intent: Intent
    # Of the object that was there; once one is created, of that.
    uid: str | None
    before: Json | None = field(repr=False)
    after: Json | None = field(repr=False)
    rehearsed: bool = True
    holds: Json | None = None  # see `holdings`
    warning: str = ""
    # Set as it runs: what became of it, the server's record of our earlier writes to the object,
    # and the object that the server answered with.
    outcome: Outcome | None = None
    stamps: list[str] = field(default_factory=list)
    left: Json | None = field(default=None, repr=False)

    @property
    def ref(self) -> Ref:
        return self.intent.ref

    @property
    def action(self) -> Action:
        if self.before is None or self.after is None:
            return Action.CREATED if self.before is None else Action.DELETED
        # Whether a Secret has that value already must not be told, or it could be guessed.
        same = not self.hidden_places and objects.same(self.before, self.after)
        return Action.UNCHANGED if same else Action.CHANGED

    @property
    def hidden_places(self) -> set[secret_values.Place]:
        """Those of a Secret's values that the call sets."""
        return secret_values.places(self.intent.body) if self.ref.is_secret else set()

    @property
    def operates(self) -> bool:
        relabels = risks.relabels_a_namespace(self.ref, self.before, self.after)
        return relabels or risks.guards_the_cluster(self.ref) or not self.rehearsed

    @property
    def destroys(self) -> bool:
        return risks.may_delete(self.before, self.after)

    def stored(self) -> Json:
        return asdict(self)


def load(stored: Json) -> Change:
    intent, outcome = stored["intent"], stored["outcome"]
    made = Intent(Ref(**intent["ref"]), Verb(intent["verb"]), intent["body"])
    return Change(**{**stored, "intent": made, "outcome": Outcome(outcome) if outcome else None})


def of(effect: Json) -> list[Change]:
    return [load(each) for each in effect["changes"]]


def outline(found: list[Change]) -> Json:
    return {change.ref.resource: str(change.action) for change in found}


def footprint(effect: Json) -> set[tuple[str, ...]]:
    return {(change.ref.resource,) for change in of(effect)}
