"""Who may see an operation. To anyone else it looks exactly like a missing one."""

import re
from dataclasses import replace

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from approvals import ids, quorum
from approvals.models import Decision, Delegation, Operation
from approvals.quorum import Demand
from approvals.states import Status
from gateway.catalog import rulebook
from gateway.catalog.rulebook import Rulebook
from gateway.identity import callers
from gateway.identity.callers import Caller
from gateway.operations.call.stored import Frozen
from gateway.policy import rules
from gateway.policy.refusals import Code, not_found

from . import disclosure, revalidation, voters

SEE_ALL = frozenset({"admin", "auditor"})
# An operation that a rule allowed had no approvers. It gets them when it needs a person.
_NEEDS_A_PERSON = Q(audience="") & (
    Q(status__in=(Status.UNKNOWN, Status.MISMATCH)) | Q(code=Code.SETTLED)
)


def visible(caller: Caller) -> QuerySet[Operation]:
    """For lists, in which a plan stands for its steps."""
    return _by_themselves(caller).filter(plan=None)


def with_steps(caller: Caller) -> QuerySet[Operation]:
    """Whoever may see a plan may see its steps."""
    own = _by_themselves(caller)
    if not caller.in_browser or caller.roles & SEE_ALL:
        return own
    either = Exists(own.filter(pk=OuterRef("pk"))) | Exists(own.filter(pk=OuterRef("plan")))
    return Operation.objects.filter(either, workspace=caller.workspace)


def _by_themselves(caller: Caller) -> QuerySet[Operation]:
    every = Operation.objects.filter(workspace=caller.workspace)
    if not caller.in_browser:
        own = every.filter(operator=caller.user_id, agent=caller.agent)
        return own if "operator" in caller.roles else own.none()
    if caller.roles & SEE_ALL:
        return every
    seen = Q(pk__in=[])
    if "operator" in caller.roles:
        seen |= Q(operator=caller.user_id)
    if "approver" in caller.roles:
        voted = Decision.objects.filter(operation=OuterRef("pk"), approver=caller.user_id)
        seen |= addressed_to(caller) | _NEEDS_A_PERSON | Q(Exists(voted))
    return every.filter(seen)


def addressed_to(caller: Caller) -> Q:
    """Operations that ask for this approver's groups, or those of people they stand in for."""
    now = timezone.now()
    givers = Delegation.objects.filter(
        workspace=caller.workspace, delegate=caller.user_id, starts_at__lte=now, ends_at__gt=now
    )
    lent = callers.members(caller.workspace).filter(user__in=givers.values("delegator"))
    groups = {"*", *caller.groups}
    groups.update(g for member in lent if "approver" in member.roles for g in member.groups)
    # SQLite's LIKE ignores case, and group names do not.
    return Q(audience__regex="|".join(re.escape(f"|{group}|") for group in sorted(groups)))


def find(caller: Caller, operation_id: str) -> Operation:
    found = with_steps(caller).select_related("payload", "operator")
    operation = found.filter(pk=operation_id).first() if ids.is_operation(operation_id) else None
    if operation is None:
        raise not_found()
    return revalidation.expire_if_overdue(operation)


def workspace_of(operation_id: str) -> str | None:
    """For choosing among a person's workspaces. It grants nothing."""
    found = Operation.objects.filter(pk=operation_id).values_list("workspace", flat=True)
    return found.first() if ids.is_operation(operation_id) else None


def is_owner(caller: Caller, operation: Operation) -> bool:
    """Its operator in the browser, or that operator's token for the same agent."""
    same_agent = caller.in_browser or caller.agent == operation.agent
    return caller.user_id == operation.operator_id and same_agent and "operator" in caller.roles


def demands_of(operation: Operation) -> list[Demand]:
    document = rulebook.current(operation.workspace).document
    return quorum.load((operation.plan or operation).demands) or [rules.default_demand(document)]


def eligible(caller: Caller, operation: Operation) -> bool:
    return caller.in_browser and voters.electorate(operation).may_decide(
        caller.user_id, demands_of(operation)
    )


def sees_state(caller: Caller, operation: Operation, book: Rulebook | None = None) -> bool:
    if operation.payload.readable("request") is None:
        return False
    if caller.user_id != operation.operator_id:
        return True
    book = book or rulebook.current(operation.workspace)
    asker = as_requester(caller, operation)
    return disclosure.may_read_state(asker, book, Frozen(operation))


def as_requester(caller: Caller, operation: Operation) -> Caller:
    """An operator in the browser has the grants that they have through the operation's agent."""
    return replace(caller, agent=operation.agent)
