"""Which standing approvals have anything left, and which of them cover the same calls."""

from django.utils import timezone

from approvals import bounds, standing_status
from approvals.models import Operation, StandingApproval
from approvals.states import Status
from gateway.config.expressions import ExpressionError
from gateway.operations.call.stored import Frozen
from gateway.operations.intake import standing_cover

_SCOPE = ("operator_id", "agent", "target", "tool", "klass", "currency", "contract_hash")


def used_up(standing: StandingApproval) -> bool:
    """It may come back into force: a use that certainly did not run is given back."""
    uses, amount = standing_cover.used(standing)
    if uses >= standing.max_uses:
        return True
    limit = standing.max_amount_minor
    return limit is not None and limit - amount < _least_amount(standing)


def alike(origin: Operation) -> list[StandingApproval]:
    """Those in force, used up or proposed for this operator, agent, tool and resources."""
    found = (
        standing_status.live(origin.workspace)
        .filter(until__gt=timezone.now(), **{f"origin__{n}": getattr(origin, n) for n in _SCOPE})
        .exclude(status="proposed", origin__status=Status.REJECTED)
    )
    if origin.payload.request is None:
        return []
    resources = Frozen(origin).resources
    return [
        s for s in found.order_by("created_at") if s.terms and s.terms["resources"] == resources
    ]


def overlapping(standing: StandingApproval) -> list[StandingApproval]:
    """The others that cover, or once endorsed will cover, a call that this one admits."""
    return [
        other
        for other in (alike(standing.origin) if standing.terms else ())
        if other.pk != standing.pk
        and bounds.overlap(standing.terms["bounds"], other.terms["bounds"])
        and not used_up(other)
    ]


def _least_amount(standing: StandingApproval) -> float:
    """Of any call within its bounds. Where that cannot be told, the least that is any money."""
    origin = standing.origin
    if not (standing.terms and origin.payload.request):
        return 1
    frozen = Frozen(origin)
    assert frozen.contract.amount  # or it would have no total
    within, asked = standing.terms["bounds"], frozen.request["asked"]
    ends = bounds.at_end(within, asked, "min"), bounds.at_end(within, asked, "max")
    try:
        amounts = [
            frozen.scope(args=end, before=None).render(frozen.contract.amount.minor) for end in ends
        ]
    except ExpressionError:
        return 1
    if not all(type(amount) in (int, float) for amount in amounts):
        return 1
    return 0 if max(amounts) == 0 else float(max(min(amounts), 1))
