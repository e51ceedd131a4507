"""Which changes of the configuration may weaken a rule with `signature: true`."""

from collections.abc import Iterator

from gateway.catalog import pins, rulebook
from gateway.config.document import Document
from gateway.config.policy import Rule
from gateway.config.targets import Target
from gateway.operations.checks import signed_rules
from gateway.policy import rules

# A target's settings that say nothing of what a call is, or of where it goes.
_HARMLESS = {"timeout", "max_sessions", "session_idle", "strip_escapes"}


def require_signature(workspace: str, after: Document, *, actor: str) -> None:
    """Call it with the write lock held. Raises Mistake or UnsignedChange."""
    book = rulebook.current(workspace)
    if found := list(ways(book.document, after)):
        # As the event `config.applied` names it.
        document = after.model_dump_json(by_alias=True, exclude_unset=True)
        subject = {"policy_version": book.version + 1, "digest": pins.hash_of(document)}
        signed_rules.require_signature(workspace, actor, subject, found, command="config apply")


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
