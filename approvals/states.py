"""The life of an operation."""

from django.db import models
from django.utils.translation import gettext_lazy as _


class Status(models.TextChoices):
    DENIED = "denied", _("Denied")
    PENDING = "pending", _("Waiting for approval")
    APPROVED = "approved", _("Approved")
    REJECTED = "rejected", _("Rejected")
    QUEUED = "queued", _("Queued")
    EXPIRED = "expired", _("Expired")
    CANCELLED = "cancelled", _("Cancelled")
    REVOKED = "revoked", _("Revoked")
    STALE = "stale", _("Stale")
    EXECUTING = "executing", _("Running")
    VERIFYING = "verifying", _("Reading back")
    FAILED = "failed", _("Failed")
    UNKNOWN = "unknown", _("Outcome unknown")
    VERIFIED = "verified", _("Verified")
    MISMATCH = "mismatch", _("Mismatch")
    UNVERIFIED = "unverified", _("Ran, not verified")
    PLANNED = "planned", _("Waits for its turn")  # a step of a plan
    STOPPED = "stopped", _("Stopped part way")  # a plan


S = Status
WAITING = frozenset({S.PENDING, S.APPROVED, S.QUEUED})
WORKING = frozenset({S.EXECUTING, S.VERIFYING})
OPEN = WAITING | WORKING
STOPPED = frozenset({S.EXPIRED, S.CANCELLED, S.REVOKED, S.STALE})
NOT_RUN = STOPPED | {S.DENIED, S.REJECTED, S.FAILED}
RAN = frozenset({S.VERIFIED, S.MISMATCH, S.UNVERIFIED, S.STOPPED})
ENDED = NOT_RUN | RAN
NEEDS_WORKER = WORKING | {S.QUEUED, S.UNKNOWN}

FIRST = frozenset({S.DENIED, S.PENDING, S.QUEUED, S.PLANNED})
NEXT: dict[str, frozenset[Status]] = {
    # What waits becomes `unknown` only after a restore, or when a resend is stopped.
    S.PENDING: STOPPED | {S.APPROVED, S.REJECTED, S.UNKNOWN},
    S.APPROVED: STOPPED | {S.QUEUED, S.UNKNOWN},
    S.QUEUED: STOPPED | {S.EXECUTING, S.UNKNOWN},
    # To `stale` when the target itself finds another effect than the approved one, and keeps none.
    S.EXECUTING: frozenset({S.VERIFYING, S.FAILED, S.QUEUED, S.UNKNOWN, S.STALE}),
    # To `verifying` when the answer comes after the timeout.
    S.UNKNOWN: frozenset({S.VERIFYING, S.VERIFIED, S.UNVERIFIED, S.FAILED}),
    S.VERIFYING: RAN - {S.STOPPED},
    # When a person has the target read again.
    S.MISMATCH: frozenset({S.VERIFIED, S.UNVERIFIED}),
    S.UNVERIFIED: frozenset({S.VERIFIED, S.MISMATCH}),
    S.PLANNED: STOPPED | {S.QUEUED, S.DENIED, S.REJECTED, S.UNKNOWN},
}
# A plan sends nothing itself. While it runs, it shows how its steps stand.
_PLANS_END = STOPPED | {S.VERIFIED, S.UNVERIFIED, S.STOPPED, S.FAILED}
NEXT_OF_A_PLAN: dict[str, frozenset[Status]] = {
    **{status: NEXT[status] for status in WAITING},
    S.EXECUTING: _PLANS_END | {S.UNKNOWN},
    S.UNKNOWN: _PLANS_END | {S.EXECUTING},
}


def executed(status: str) -> str:
    if status == S.STOPPED:
        return "partly"
    if status in RAN or status == S.VERIFYING:
        return "yes"
    return "unknown" if status in (S.EXECUTING, S.UNKNOWN) else "no"
