"""Whether a standing approval covers a call."""

from django.db.models import Count, Sum
from django.utils import timezone

from approvals import bounds, quorum, states
from approvals.models import Operation, StandingApproval
from approvals.quorum import Demand
from gateway.operations.call.incoming import Call
from gateway.operations.call.stored import Frozen
from gateway.operations.checks import accounts, voters


def used(standing: StandingApproval) -> tuple[int, int]:
    """Uses and total amount. What certainly did not run is given back."""
    uses = standing.uses.exclude(status__in=states.NOT_RUN)
    totals = uses.aggregate(uses=Count("pk"), amount=Sum("amount_minor", default=0))
    return totals["uses"], totals["amount"]


def covering(call: Call, demands: list[Demand]) -> StandingApproval | None:
    """Call it with the write lock held: that is what keeps concurrent calls within the limits."""
    if call.klass == "destructive":
        return None
    candidates = StandingApproval.objects.filter(
        workspace=call.caller.workspace,
        status="active",
        until__gt=timezone.now(),
        origin__operator=call.caller.user_id,
        origin__agent=call.caller.agent,
        origin__target=call.tool.target,
        origin__tool=call.tool.name,
        origin__klass=call.klass,
        origin__definition_hash=call.tool.definition_hash,
        origin__contract_hash=call.tool.contract_hash,
    )
    return next((s for s in candidates.order_by("created_at") if _covers(s, call, demands)), None)


def _covers(standing: StandingApproval, call: Call, demands: list[Demand]) -> bool:
    terms, origin = standing.terms, standing.origin
    uses, amount = used(standing)
    minor, currency = (call.amount["minor"], call.amount["currency"]) if call.amount else (0, "")
    return bool(
        terms
        and terms["resources"] == (None if call.resources is None else list(call.resources))
        and bounds.admit(terms["bounds"], call.asked)
        and _no_more_rows(call, origin)
        and (call.account is None or call.account["id"] == accounts.of(origin).get("id"))
        and uses < standing.max_uses
        and currency == origin.currency
        and amount + minor <= (standing.max_amount_minor or 0)
        and quorum.cover(quorum.load(origin.demands), demands)
        and voters.endorsed(standing)
    )


def _no_more_rows(call: Call, origin: Operation) -> bool:
    """The same SQL with another parameter may change a whole table."""
    if call.effect is None:
        return True
    seen = Frozen(origin).rehearsal.get("measure")
    return bool(seen and call.effect["rows"] <= seen["rows"])
