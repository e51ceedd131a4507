"""An operation's stored call, for the steps that come after the gate."""

import json
from functools import cached_property
from typing import Any

from approvals.models import Operation
from approvals.types import Json
from gateway.config.contracts import Contract
from gateway.config.expressions import ExpressionError, Scope, representable
from gateway.connectors.base import Result
from gateway.policy import grants

from . import incoming


def as_variable(result: Result) -> Any:
    try:
        return representable(result.variables())
    except RecursionError:
        raise ExpressionError("the answer is nested too deeply") from None


class Frozen:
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
    def resources(self) -> grants.Resources:
        resources: grants.Resources = self.request["resources"]
        return resources

    @property
    def reply(self) -> Result | None:
        stored = self.operation.payload.reply
        return Result(**stored) if stored else None

    def scope(self, **more: Any) -> Scope:
        operation, reply = self.operation, self.reply
        amount = {"minor": operation.amount_minor, "currency": operation.currency}
        variables = incoming.variables(
            self.request["who"],
            self.arguments,
            operation.klass,
            self.resources,
            None if operation.amount_minor is None else amount,
            operation.payload.before,
        )
        # Left out, not null, so that an expression which needs a missing reply fails.
        if reply:
            variables["reply"] = as_variable(reply)
        return Scope({**variables, **more})
