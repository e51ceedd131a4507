"""{% load signing %}: what pages say about signatures."""

import json
from datetime import timedelta
from typing import Any

from django import template
from django.template import RequestContext
from django.utils import timezone

from approvals import quorum
from approvals.models import Operation, SigningKey
from gateway.console import access, signing
from gateway.operations.checks import voters

register = template.Library()

# It cannot be dismissed, or whoever added the passkey would dismiss it.
NEWS_FOR = timedelta(days=3)


@register.simple_tag(takes_context=True)
def signing_of(context: RequestContext, operation: Operation) -> dict[str, Any] | None:
    """The challenge is in the page, because Safari allows a passkey only straight after a tap."""
    request = context.request
    caller = access.caller_in(request, operation.workspace)
    if caller is None or (found := voters.signing(caller, operation)) is None:
        return None
    proof, wanted = found
    optional = proof.code in signing.STEP_UPS
    elsewhere = signing.elsewhere(request, operation.get_absolute_url())
    if wanted.keys and not elsewhere:
        return {"challenge": json.dumps(wanted.challenge()), "optional": optional}
    obstacle = "" if wanted.keys else voters.why_no_key(caller)
    told = {"reason": proof.reason, "obstacle": obstacle, "elsewhere": elsewhere}
    return None if optional else told


@register.simple_tag(takes_context=True)
def newest_passkey(context: RequestContext) -> SigningKey | None:
    """A removed one too, or whoever added it would remove it once it had signed."""
    theirs = SigningKey.objects.filter(person=context.request.user.pk, found=False)
    new = theirs.filter(enrolled_at__gt=timezone.now() - NEWS_FOR).order_by("pk")
    return new.filter(removed_at=None).last() or new.last()


@register.simple_tag(takes_context=True)
def signing_address(context: RequestContext) -> str:
    return signing.elsewhere(context.request, context.request.path)


@register.filter
def signed_rules(operation: Operation) -> list[str]:
    return [demand.rule for demand in quorum.load(operation.demands) if demand.signature]


@register.simple_tag
def signers(operation: Operation) -> list[str]:
    signed = operation.decisions.filter(digest=operation.digest, voided_at=None)
    return list(signed.exclude(signature=None).values_list("approver__username", flat=True))
