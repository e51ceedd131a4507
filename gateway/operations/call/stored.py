"""An operation's stored call, for the steps that come after the gate."""

import hashlib
import json
from functools import cached_property
from typing import Any, Literal

import orjson

from approvals.models import Operation
from approvals.states import Status
from approvals.types import Json
from audit import digests
from gateway.config import integers
from gateway.config.contracts import Contract
from gateway.config.expressions import ExpressionError, Scope, representable
from gateway.connectors.base import Requester, Result
from gateway.connectors.rehearsals import TABLES
from gateway.policy import grants

from . import defaults, incoming, references
from .masking import Mask
from .references import Reference


def as_variable(result: Result, arguments: Json | None = None) -> Any:
    """A long integer that `arguments` hold stays one, or the two would never be equal."""
    kept = set(filter(integers.is_long, integers.scalars(arguments)))
    try:
        return representable(result.variables(), kept)
    except RecursionError:
        raise ExpressionError("the answer is nested too deeply") from None


def effect_digest(workspace: str, effect: Json) -> str:
    """Keyed, or whoever sees it could test a guess at a masked value."""
    content = hashlib.sha256(orjson.dumps(effect, option=orjson.OPT_SORT_KEYS)).hexdigest()
    return digests.keyed(workspace, "effect", content)


class Frozen:
    """As it is shown: the workspace's secrets are masked in whatever came from the target."""

    def __init__(self, operation: Operation) -> None:
        self.operation = operation
        self.request: Json = operation.payload.request

    @cached_property
    def arguments(self) -> Json:
        return dict(json.loads(self.request["arguments"]))

    @cached_property
    def contract(self) -> Contract:
        return Contract.model_validate(self.request["contract"])

    @property
    def requester(self) -> Requester:
        return incoming.stored_requester(self.operation)

    @property
    def resources(self) -> grants.Resources:
        resources: grants.Resources = self.request["resources"]
        return resources

    @property
    def before(self) -> Json | None:
        before: Json | None = self.operation.payload.before
        return before

    @property
    def reply(self) -> Result | None:
        stored = self.operation.payload.reply
        return Result(**stored) if stored else None

    @property
    def rehearsal(self) -> Json:
        """Empty unless it is run guarded."""
        found: Json = self.request.get("rehearsal", {})
        return found

    @property
    def effect_parts(self) -> str:
        """The key under which its effect, and the outline in `before`, are kept."""
        return str(self.rehearsal.get("parts", TABLES))

    @property
    def effect(self) -> Json:
        effect: Json = self.operation.payload.effect
        return effect

    @property
    def prepared(self) -> Json | None:
        prepared: Json | None = self.operation.payload.prepared
        return prepared

    @property
    def step(self) -> Json:
        """Empty unless it is a step of a plan."""
        found: Json = self.request.get("step", {})
        return found

    @property
    def references(self) -> list[Reference]:
        return references.load(self.step.get("references", ()))

    @property
    def standing_in(self) -> Json:
        """Its arguments, with values of the right type where labels stand until its turn."""
        if self.operation.status != Status.PLANNED:
            return self.arguments
        return references.with_stand_ins(self.arguments, self.references)

    def pinned(self, before: Json | None) -> Json | None:
        """The arguments as they are sent in this state, or None if they cannot be tied to it."""
        try:
            return defaults.with_pins(self.contract.pin, self.arguments, self.scope(before=before))
        except ExpressionError:
            return None

    def mask(self, *, revealed: bool = False) -> Mask:
        if revealed:
            return Mask(self.contract.model_copy(update={"sensitive": []}), self.arguments)
        # A step has a guess until its rows have been seen.
        knows = self.rehearsal if self.rehearsal.get("measure") else self.step or self.rehearsal
        return Mask(self.contract, self.arguments, knows.get("sensitive_values", ()))

    def scope(self, **more: Any) -> Scope:
        operation, reply = self.operation, self.reply
        amount = {"minor": operation.amount_minor, "currency": operation.currency}
        variables = incoming.variables(
            self.request["who"],
            self.arguments,
            operation.klass,
            self.resources,
            None if operation.amount_minor is None else amount,
            self.before,
        )
        # Left out, not null, so that an expression which needs a missing reply fails.
        if reply:
            variables["reply"] = as_variable(reply, self.arguments)
        return Scope({**variables, "effect": self.rehearsal.get("measure"), **more})


class Unmasked(Frozen):
    """As it truly is: for sending, comparing and restoring, and never for showing."""

    @cached_property
    def arguments(self) -> Json:
        return dict(json.loads(self._parts.get("arguments") or self.request["arguments"]))

    @property
    def asked(self) -> Json:
        asked: Json = self._parts.get("asked") or self.request["asked"]
        return asked

    @property
    def before(self) -> Json | None:
        return self.state("before")

    @property
    def reply(self) -> Result | None:
        stored = self._parts.get("reply")
        return Result(**stored) if stored else super().reply

    @property
    def effect(self) -> Json:
        return self._parts.get("effect") or super().effect

    @property
    def prepared(self) -> Json | None:
        return super().prepared and (self._parts.get("prepared") or super().prepared)

    def state(self, part: Literal["before", "observed"]) -> Json | None:
        state: Json | None = self._parts.get(part) or getattr(self.operation.payload, part)
        return state

    def is_known(self, part: str) -> bool:
        """False where the first release stored it, which kept only the masked value."""
        return part in self._parts

    def keeping(self, **true_values: Any) -> Json:
        """The change to the payload that stores these. None: the shown value is the true one."""
        return {"unmasked": {**self._parts, **true_values}}

    @property
    def _parts(self) -> Json:
        return self.operation.payload.unmasked or {}
