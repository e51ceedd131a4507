from typing import Any, Self

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import models
from django.utils import timezone

from approvals import ids, memory
from approvals.formats import Format
from approvals.sealed import Sealed
from approvals.states import Status


class Operation(models.Model):
    """One frozen call. Whatever may be personal or secret is in its Payload, not here."""

    id = models.CharField(primary_key=True, max_length=32, default=ids.operation)
    workspace = models.CharField(max_length=64)
    request_id = models.CharField(max_length=32)
    operator = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    agent = models.CharField(max_length=64)
    token_id = models.CharField(max_length=32, blank=True)  # empty when filed in the browser

    target = models.CharField(max_length=64)  # empty for a plan
    tool = models.CharField(max_length=256)
    klass = models.CharField(max_length=16)
    reversibility = models.CharField(max_length=16, blank=True)
    verifiable = models.BooleanField()
    amount_minor = models.BigIntegerField(null=True)
    currency = models.CharField(max_length=3, blank=True)

    policy_version = models.IntegerField()
    definition_hash = models.CharField(max_length=64)
    contract_hash = models.CharField(max_length=64)
    digest = models.CharField(max_length=64)
    revision = models.IntegerField(default=1)  # rises with each edit
    # none: the tool has no `observe`; later: read at execution; failed: being retried; read;
    # effect: the target said what the call would do, and exactly that is approved; steps: a plan.
    preview = models.CharField(max_length=8)

    # Keyed digests. An edited operation answers to the call as it was asked and as it is now.
    fingerprint = models.CharField(max_length=64)
    edited_fingerprint = models.CharField(max_length=64, blank=True)
    key = models.CharField(max_length=64, blank=True)

    verdicts = models.JSONField(default=list)  # [{rule, then, matched}]
    demands = models.JSONField(default=list)  # see approvals.quorum.Demand
    # The groups that may decide, as "|finance|legal|" ("|*|": any approver), for listing in SQL.
    audience = models.TextField(blank=True)
    escalates_at = models.DateTimeField(null=True)
    release = models.CharField(max_length=16, default="automatic")
    handle_ttl = models.DurationField()
    duplicate_of = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")
    undo_of = models.ForeignKey("self", models.PROTECT, null=True, related_name="undos")
    standing = models.ForeignKey(
        "approvals.StandingApproval", models.PROTECT, null=True, related_name="uses"
    )
    # For a step of a plan: see approvals.plans.
    plan = models.ForeignKey(
        "self", models.PROTECT, null=True, related_name="steps", db_index=False
    )
    position = models.SmallIntegerField(null=True)
    # Editors who went beyond the contract's `editable`: their own votes do not count.
    authors = models.JSONField(default=list)

    status = models.CharField(max_length=16, choices=Status)
    code = models.CharField(max_length=32, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
    decided_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    # The row is the queue: a worker is wanted from `due_at`, and holds it by a lease.
    # A queued operation has no `due_at` while it waits for its turn: see approvals.turns.
    due_at = models.DateTimeField(null=True)
    published_at = models.DateTimeField(null=True)  # unused, but part of a released model
    lease = models.CharField(max_length=32, blank=True)
    lease_until = models.DateTimeField(null=True)
    sends = models.IntegerField(default=0)
    reads = models.IntegerField(default=0)  # fruitless reads in this status, for back-off
    maybe_sent = models.BooleanField(default=False)
    turn = models.BigIntegerField(null=True)  # lower for one that became ready earlier
    # Its call timed out, and until then a worker still listens for the answer.
    listening_until = models.DateTimeField(null=True)
    # Its target takes its time to show a change, and is read until then.
    verify_until = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["workspace", "operator", "agent", "key"],
                condition=~models.Q(key=""),
                name="one_operation_a_key",
            )
        ]
        indexes = [
            models.Index(fields=["workspace", "status", "created_at"]),
            models.Index(fields=["workspace", "created_at"]),
            models.Index(fields=["operator", "agent", "created_at"]),
            models.Index(fields=["operator", "status"]),
            models.Index(fields=["status", "expires_at"]),
            models.Index(fields=["fingerprint"]),
            models.Index(fields=["edited_fingerprint"]),
            models.Index(fields=["key"]),
            models.Index(fields=["due_at"]),
            models.Index(fields=["escalates_at"]),
            # Partial, or SQLite would read it for every list of what is no step.
            models.Index(
                fields=["plan"], condition=models.Q(plan__isnull=False), name="steps_of_a_plan"
            ),
        ]

    def get_absolute_url(self) -> str:
        return f"/operations/{self.id}/"

    @property
    def is_plan(self) -> bool:
        return not self.target

    @property
    def shown_status(self) -> Status:
        """A write that waits to be sent again may have run, which `queued` would deny."""
        resending = self.status == Status.QUEUED and self.maybe_sent
        return Status.EXECUTING if resending else Status(self.status)


class Payload(models.Model):
    """An operation's content, encrypted. Erasing it empties every column and keeps the row."""

    operation = models.OneToOneField(Operation, models.CASCADE, primary_key=True)
    workspace = models.CharField(max_length=64)
    erased_at = models.DateTimeField(null=True)

    card_sealed = models.BinaryField(null=True)
    request_sealed = models.BinaryField(null=True)
    before_sealed = models.BinaryField(null=True)
    expected_sealed = models.BinaryField(null=True)
    reply_sealed = models.BinaryField(null=True)
    observed_sealed = models.BinaryField(null=True)
    reason_sealed = models.BinaryField(null=True)
    unmasked_sealed = models.BinaryField(null=True)
    effect_sealed = models.BinaryField(null=True)
    prepared_sealed = models.BinaryField(null=True)

    # {summary, consequence, resources, agent_reason, blind_summary}: small and masked, for lists.
    card = Sealed(Format("card"))
    # {arguments: canonical text, asked: the arguments before `inject`, defaulted, injected,
    #  resources, agent_reason, contract, who: the other CEL variables, salt, edits,
    #  and after an edit first_asked: the arguments as they first came, without defaults;
    #  for a tool whose target names its resources, needs and rehearsal: see intake/freezing.py}
    request = Sealed(Format("request"))
    before = Sealed()  # the observed state that was shown, or was found at execution
    expected = Sealed()  # `expect`, filled in
    # The target's answer to the call itself: the fields of a connector's Result.
    reply = Sealed(Format("reply"))
    observed = Sealed()  # the state read back, or the one that made the operation stale
    reason = Sealed()  # why it has its status, in words
    # What a rehearsal found. `before` then holds its outline and its digest.
    effect = Sealed(Format("effect"))
    # What the run did, stored before the target may commit it: the fields of a `Prepared`.
    prepared = Sealed(Format("prepared change"))
    # The parts above have the workspace's secrets masked, and are for showing. These are their
    # true values, for comparing and restoring: {arguments, before, reply, observed, effect,
    # prepared}. A part is null where nothing was masked, and absent where the first release
    # stored it.
    unmasked = Sealed(Format("unmasked state"))

    def save(self, *args: Any, **kwargs: Any) -> None:
        with memory.bound_by_the_server():
            super().save(*args, **kwargs)

    @classmethod
    def from_db(cls, db: str | None, field_names: Any, values: Any, **more: Any) -> Self:
        memory.note(sum(len(each) for each in values if isinstance(each, bytes | memoryview)))
        return super().from_db(db, field_names, values, **more)

    def readable(self, part: str) -> Any:
        """The part, or None if it cannot be decrypted. For what must go on without it."""
        try:
            return getattr(self, part)
        except ImproperlyConfigured:
            return None


class Touch(models.Model):
    """An operation's claim on one resource, by keyed digest."""

    workspace = models.CharField(max_length=64)
    operation = models.ForeignKey(Operation, models.CASCADE, related_name="touches")
    resource = models.CharField(max_length=64)
    turn = models.BigIntegerField(null=True)  # the operation's, while it is in this resource's line

    class Meta:
        indexes = [
            models.Index(fields=["resource", "id"]),
            models.Index(
                fields=["resource", "turn"],
                condition=models.Q(turn__isnull=False),
                name="resource_line",
            ),
        ]


class Reservation(models.Model):
    """A share of a budget. It is deleted when the operation certainly did not run."""

    workspace = models.CharField(max_length=64)
    operation = models.ForeignKey(Operation, models.CASCADE, related_name="reservations")
    budget = models.CharField(max_length=64)
    holder = models.CharField(max_length=80)
    unit = models.CharField(max_length=8)  # a currency, or "count"
    quantity = models.BigIntegerField()
    made_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["workspace", "budget", "holder", "made_at"])]
