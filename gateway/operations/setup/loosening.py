"""From the web, a change that may weaken a rule with `signature: true` must itself be signed."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime, timedelta

from django.utils import timezone

from gateway.catalog import pins, rulebook
from gateway.catalog.models import PolicyVersion
from gateway.config.document import Document
from gateway.config.policy import Rule
from gateway.config.targets import Target
from gateway.identity.errors import Mistake
from gateway.operations.checks import passkeys, signatures
from gateway.operations.checks.statements import Wanted
from gateway.policy import rules

# The time that the owner has to notice a passkey that is not theirs.
KEY_AGE = timedelta(hours=24)
# A target's settings that say nothing of what a call is, or of where it goes.
_HARMLESS = {"timeout", "max_sessions", "session_idle", "strip_escapes"}
_previewing: ContextVar[bool] = ContextVar("previewing a configuration", default=False)


@contextmanager
def previewing() -> Iterator[None]:
    """For a change that is certain to be rolled back."""
    token = _previewing.set(True)
    try:
        yield
    finally:
        _previewing.reset(token)


def require_signature(workspace: str, after: Document, *, actor: str) -> None:
    """Call it with the write lock held. Raises Mistake or UnsignedChange."""
    book = rulebook.current(workspace)
    if _previewing.get() or not (found := list(ways(book.document, after))):
        return
    keys = passkeys.of(workspace, actor, before=_settled_before(workspace))
    if not (keys and passkeys.origin()):
        raise Mistake(
            f"{found[0]} That takes a signature, by a passkey that you have had for a day. "
            "`counterseal config apply` on the host needs none."
        )
    # As the event `config.applied` names it.
    document = after.model_dump_json(by_alias=True, exclude_unset=True)
    subject = {"policy_version": book.version + 1, "digest": pins.hash_of(document)}
    why = "This change may weaken a rule that demands a signature, so it takes one too."
    signatures.spend_on_change(Wanted(workspace, actor, [subject], keys), why, found)


def ways(before: Document, after: Document) -> Iterator[str]:
    """What a condition will match cannot be known, so any change that could matter counts."""
    guarded = [rule for rule in before.rules if rule.signature]
    kept = {rule.name: rule for rule in after.rules}
    for rule in guarded:
        if (now := kept.get(rule.name)) is None:
            yield f"The rule {rule.name!r} is removed or renamed."
        elif now.when != rule.when:
            yield f"The condition of the rule {rule.name!r} changes."
        elif not _asks_as_much(after, now, before, rule):
            yield f"The rule {rule.name!r} asks for less."
    for name, target in after.targets.items() if guarded else ():
        # A second target can be the same system under a name that no rule knows.
        if (was := before.targets.get(name)) is None:
            yield f"The target {name!r} is new, and may offer a way round a signed rule."
        elif _as_written(was) != _as_written(target):
            yield f"The target {name!r} changes, which may take calls out of a signed rule's reach."


def _as_written(target: Target) -> str:
    """A setting that is written as null is not one that is left out: it overrides the pack's."""
    return target.model_dump_json(exclude=_HARMLESS, exclude_unset=True)


def _asks_as_much(after: Document, now: Rule, before: Document, was: Rule) -> bool:
    new, old = rules.demand(after, now), rules.demand(before, was)
    return (
        now.then == "approve"
        and new.implies(old)
        and (new.open_to is None or old.open_to is None or new.open_to <= old.open_to)
        and (new.escalate_after is None or new.escalate_after >= (old.escalate_after or 0))
        and now.expires <= was.expires
        and now.handle_ttl <= was.handle_ttl
        and (now.release == "requester" or was.release != "requester")
    )


def _settled_before(workspace: str) -> datetime:
    """A passkey from before the first such rule was not added in order to loosen one."""
    versions = PolicyVersion.objects.filter(workspace=workspace).order_by("number")
    first = versions.filter(document__contains='"signature":true').values_list("applied_at")
    return max([timezone.now() - KEY_AGE, *(first.first() or ())])
