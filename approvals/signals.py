"""Sent inside the transaction that makes the change, so that an outbox row commits with it."""

from django.dispatch import Signal

# `operation`, and `previous`: its status before, or None when it was just filed.
transitioned = Signal()
# `operation`, and `why`: "previewed", "edited" or "escalated". Its status is still pending.
amended = Signal()


# `operation_id`: a queued operation that waited behind another is now due.
turn_came = Signal()
