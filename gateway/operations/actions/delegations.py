"""An approver on leave lends their seat to another."""

from datetime import UTC, datetime, timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from approvals.models import Delegation
from audit import events
from gateway.identity import callers
from gateway.identity.callers import Caller
from gateway.operations.call.incoming import asked_by
from gateway.operations.checks import passkeys, signatures, signed_rules
from gateway.operations.checks.statements import Wanted
from gateway.operations.records import recording
from gateway.policy.refusals import Code, Refusal

LONGEST = timedelta(days=366)


def candidates(caller: Caller) -> dict[str, str]:
    """The other approvers' names, by id."""
    others = callers.members(caller.workspace).exclude(user=caller.user_id)
    return {m.user_id: m.user.username for m in others if "approver" in m.roles}


def current(caller: Caller) -> QuerySet[Delegation]:
    """Those that the person gave or was given, and that have not ended."""
    mine = Q(delegator=caller.user_id) | Q(delegate=caller.user_id)
    found = Delegation.objects.filter(mine, workspace=caller.workspace, ends_at__gt=timezone.now())
    return found.select_related("delegator", "delegate").order_by("starts_at")


def overlapping(delegation: Delegation) -> QuerySet[Delegation]:
    """The others by which the same person stands in during some of what is left of its period."""
    others = Delegation.objects.exclude(pk=delegation.pk).filter(
        workspace=delegation.workspace,
        delegator=delegation.delegator_id,
        delegate=delegation.delegate_id,
    )
    since = max(delegation.starts_at, timezone.now())
    return others.filter(starts_at__lt=delegation.ends_at, ends_at__gt=since)


def delegate(caller: Caller, to: str, *, starts_at: datetime, ends_at: datetime) -> Delegation:
    """If an earlier one to that person already covers the period, it gives that one."""
    with recording.acting(caller, "delegate") as caller:
        if not (caller.in_browser and "approver" in caller.roles):
            raise Refusal(Code.FORBIDDEN, "Only an approver can delegate.")
        if to not in candidates(caller):
            raise Refusal(
                Code.INVALID_ARGUMENTS, "Delegate to another person with the approver role."
            )
        if not max(starts_at, timezone.now()) < ends_at <= starts_at + LONGEST:
            raise Refusal(
                Code.INVALID_ARGUMENTS, "It must end in the future, and last at most a year."
            )
        covering = current(caller).filter(
            delegator=caller.user_id,
            delegate=to,
            starts_at__lte=max(starts_at, timezone.now()),
            ends_at__gte=ends_at,
        )
        if first := covering.first():
            return first
        if why := _why_signed(caller, to):
            _sign(caller, to, ends_at, why)
        events.record(caller.workspace, "delegation.given", subject=to, **asked_by(caller))
        return Delegation.objects.create(
            workspace=caller.workspace,
            delegator_id=caller.user_id,
            delegate_id=to,
            starts_at=starts_at,
            ends_at=ends_at,
        )


def end(caller: Caller, delegation_id: int) -> None:
    """Votes that were cast while it lasted still count."""
    with recording.acting(caller, "delegation.end") as caller:
        found = current(caller).filter(pk=delegation_id).first() if caller.in_browser else None
        if found is None:
            raise Refusal(Code.NOT_FOUND, "There is no such delegation.")
        found.ends_at = timezone.now()
        found.save(update_fields=["ends_at"])
        subject = found.delegate_id
        events.record(caller.workspace, "delegation.ended", subject=subject, **asked_by(caller))


def _why_signed(caller: Caller, to: str) -> str:
    """Their sign-in alone must not seat someone else where they themselves would have to sign."""
    if passkeys.signs_always(caller.user_id):
        return "You sign always, so lending your seat takes your passkey."
    theirs = set(callers.members(caller.workspace).get(user=to).groups)
    for rule in signed_rules.of(caller.workspace):
        mine = signed_rules.groups_of(rule).intersection(caller.groups)
        if mine and rule.approvers and theirs.isdisjoint(rule.approvers):
            return f"Lending your seat under the rule {rule.name!r} takes your passkey."
    return ""


def _sign(caller: Caller, to: str, ends_at: datetime, why: str) -> None:
    subject = {"delegate_to": to, "until": ends_at.astimezone(UTC).isoformat()}
    keys = passkeys.of(caller.workspace, caller.user_id)
    if not (keys and passkeys.origin()):
        raise Refusal(Code.SIGNATURE_REQUIRED, f"{why} Add one under Security.")
    signatures.spend_on_change(
        Wanted(caller.workspace, caller.user_id, [subject], keys),
        why,
        [f"Let {candidates(caller)[to]} approve in your place."],
    )
