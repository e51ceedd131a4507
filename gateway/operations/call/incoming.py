"""One call on its way through the gate."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from approvals import ids
from approvals.models import Operation
from approvals.types import Json
from audit import digests
from gateway.catalog.rulebook import Rulebook
from gateway.catalog.tools import Tool
from gateway.config.expressions import Scope
from gateway.connectors.base import Requester
from gateway.connectors.rehearsals import Rehearsal
from gateway.identity.callers import Caller
from gateway.operations.process import request_id
from gateway.policy import grants
from gateway.policy.rules import Verdict

from . import defaults
from .references import Reference, with_stand_ins


@dataclass(eq=False)
class Call:
    """Each step of the gate fills in its part."""

    caller: Caller
    book: Rulebook
    name: str
    given: Any  # the arguments as they came
    id: str = field(default_factory=ids.operation)
    undo_of: Operation | None = None

    tool: Tool = field(init=False)
    key: str | None = None
    reason: str | None = None
    asked: Json = field(default_factory=dict)  # after defaults
    identity: Json = field(default_factory=dict)  # the same, whatever the operation's id
    arguments: Json = field(default_factory=dict)  # as they will be sent
    defaulted: list[str] = field(default_factory=list)
    converted: list[Json] = field(default_factory=list)  # what was read otherwise than it came
    account: Json | None = None  # the connected account under which it would run
    session: str = ""  # with a stateful target
    resources: grants.Resources = grants.NOTHING
    klass: str = ""
    amount: Json | None = None
    before: Json | None = None  # as it is shown
    unmasked_before: Json | None = None  # where a secret is masked in that
    # Its arguments restore a true state, and so may hold secrets that nobody may see.
    restoring: bool = False
    # Where the target names the resources: {changes, reads, unbounded}, as in an Inspection.
    needs: Json | None = None
    depends_on: Sequence[str] = ()
    rehearsal: Rehearsal | None = None
    effect: Json | None = None  # what rules see of it
    dry_run: str | None = None  # how its contract's own went: accepted or unanswered
    verdict: Verdict | None = None
    trial: bool = False  # an admin's read, for which their role stands in for a grant

    # In a plan: what is stored of the step, and its arguments that only stand in for real ones.
    step: Json | None = None
    references: list[Reference] = field(default_factory=list)
    unprepared: bool = False  # its pack could not check it while they do

    @property
    def who(self) -> Json:
        return who(self.caller, self.tool, self.id)

    @property
    def requester(self) -> Requester:
        """A person's undo of their own operation belongs in the session in which that ran."""
        undone, caller = self.undo_of, self.caller
        own = undone and caller.in_browser and undone.operator_id == caller.user_id
        agent = stored_requester(undone).agent if undone and own else caller.agent
        account = self.account["id"] if self.account else ""
        return Requester(caller.user_id, agent, self.session, account)

    @property
    def scope(self) -> Scope:
        before = self.unmasked_before or self.before
        known = variables(self.who, self.arguments, self.klass, self.resources, self.amount, before)
        return Scope({**known, "effect": self.effect})

    @property
    def other_scope(self) -> Scope:
        """With other stand-ins, to find out what depends on them."""
        other = with_stand_ins(self.asked, self.references, 1)
        return self.scope.plus({"args": self.sent_with(other)})

    def sent_with(self, asked: Json) -> Json:
        return defaults.with_injections(self.tool, self.who, asked)

    @cached_property
    def fingerprint(self) -> str:
        """The same for identical calls."""
        identity = [self.caller.user_id, self.tool.target, self.tool.name, self.identity]
        return digests.keyed(self.caller.workspace, "call", identity)

    @cached_property
    def key_digest(self) -> str:
        return digests.keyed(self.caller.workspace, "key", self.key) if self.key else ""

    def described(self) -> Json:
        """For the audit: as much as the gate has found out."""
        found = {**asked_by(self.caller), "policy_version": self.book.version}
        if self.trial:
            found["what"] = "trial"
        if not hasattr(self, "tool"):
            return {**found, "attempted": self.name}
        return {
            **found,
            "target": self.tool.target or None,
            "tool": self.tool.name,
            "definition_hash": self.tool.definition_hash,
            "class_": self.klass or self.tool.classes[-1],
            "resources": self.resources,
            "rules": self.verdict and self.verdict.names,
        }


def stored_requester(operation: Operation) -> Requester:
    request = operation.payload.request or {}
    agent = request.get("in_session_of", operation.agent)
    account = request.get("account", {}).get("id", "")
    return Requester(operation.operator_id, agent, request.get("session", ""), account)


def variables(
    who: Json,
    arguments: Json,
    klass: str,
    resources: grants.Resources,
    amount: Json | None,
    before: Json | None,
) -> Json:
    """What expressions see of a call, at the gate and afterwards."""
    return {
        **who,
        "args": arguments,
        "class": klass,
        "resources": list(resources or ()),
        "amount": amount,
        "before": before,
    }


def who(caller: Caller, tool: Tool, operation_id: str) -> Json:
    return {
        "operation": {"id": operation_id},
        "operator": {"name": caller.name, "groups": list(caller.groups)},
        "agent": {"name": caller.agent},
        "workspace": caller.workspace,
        "target": tool.target,
        "tool": tool.name,
    }


def asked_by(caller: Caller) -> Json:
    """A caller, for the audit."""
    found = {"request_id": request_id.current() or None, "actor": caller.user_id}
    if caller.in_browser:
        return {**found, "authentication": caller.authentication and caller.authentication.methods}
    return {**found, "operator": caller.user_id, "agent": caller.agent, "token": caller.token_id}
