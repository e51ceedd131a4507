"""The audit's tables. They name workspaces and people, and point at nothing."""

from typing import Any, NoReturn, TypeVar

from django.db import models

M = TypeVar("M", bound=models.Model)


class AppendOnlyError(Exception):
    def __init__(self) -> None:
        super().__init__("The audit is append-only.")


class AppendOnlyQuerySet(models.QuerySet[M]):
    def update(self, **kwargs: Any) -> NoReturn:
        raise AppendOnlyError

    def delete(self) -> NoReturn:
        raise AppendOnlyError


class AppendOnly(models.Model):
    """Refuses early and clearly. The guard that counts is in the database: see triggers.py."""

    workspace = models.CharField(max_length=64)

    objects = AppendOnlyQuerySet.as_manager()

    class Meta:
        abstract = True

    def save(self, **kwargs: Any) -> None:
        if not self._state.adding:
            raise AppendOnlyError
        super().save(**{**kwargs, "force_insert": True})

    def delete(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise AppendOnlyError


class Event(AppendOnly):
    """`line` is the event. The other columns repeat parts of it, for searching."""

    seq = models.BigIntegerField()
    time = models.CharField(max_length=27)
    kind = models.CharField(max_length=64)
    operation = models.CharField(max_length=200, blank=True)
    hash = models.CharField(max_length=64)
    line = models.TextField()

    class Meta:
        constraints = [
            # Even without the lock, two writers could not both extend the same head.
            models.UniqueConstraint(fields=["workspace", "seq"], name="audit_event_place")
        ]
        indexes = [
            models.Index(
                fields=["operation", "workspace", "seq"],
                name="audit_event_operation",
                condition=models.Q(operation__gt=""),
            )
        ]


class Node(AppendOnly):
    """The root of a complete subtree of 2^level events, kept so that it is hashed only once."""

    level = models.SmallIntegerField()
    position = models.BigIntegerField()
    hash = models.CharField(max_length=64)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["workspace", "level", "position"], name="audit_node_place"
            )
        ]


class Checkpoint(AppendOnly):
    """A signed note that commits to the first `size` events."""

    size = models.BigIntegerField()
    note = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["workspace", "size"], name="audit_checkpoint_place")
        ]


class Sieve(models.Model):
    """A summary of one block of events, for searching: see sieves.py. It may be deleted."""

    workspace = models.CharField(max_length=64)
    block = models.BigIntegerField()
    marks = models.BinaryField()
    seal = models.CharField(max_length=64)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["workspace", "block"], name="audit_sieve_place")
        ]


class Feed(models.Model):
    """How far one destination outside the database has been served."""

    workspace = models.CharField(max_length=64)
    name = models.CharField(max_length=32)
    destination = models.CharField(max_length=64, help_text="A digest; a new one starts afresh.")
    position = models.BigIntegerField(default=-1)
    delivered_at = models.DateTimeField(null=True)
    failures = models.IntegerField(default=0)
    problem = models.TextField(blank=True)
    not_before = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["workspace", "name"], name="audit_feed_name")
        ]
