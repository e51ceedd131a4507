"""Applying a configuration: whole or not at all, as a new policy version."""

from collections.abc import Iterator

from audit import chain, events
from gateway.catalog import pins, rulebook
from gateway.catalog.models import PolicyVersion
from gateway.config import hostonly, loading
from gateway.config.loading import Invalid, Parsed
from gateway.identity.errors import Mistake
from gateway.identity.models import Workspace
from gateway.operations.accounts import ending
from gateway.operations.checks import revalidation
from gateway.operations.control.administration import HOST
from gateway.operations.upstream import moves, pinning

from . import loosening

EMPTY = "version: 1\n"


def latest(workspace: str) -> PolicyVersion | None:
    return PolicyVersion.objects.filter(workspace=workspace).order_by("number").last()


def source(workspace: str) -> str:
    return version.source if (version := latest(workspace)) else EMPTY


def parse_edited(workspace: str, text: str) -> Parsed:
    """Text from the browser: it opens no file, and keeps each pack as it was applied."""
    in_force = rulebook.current(workspace).document
    return loading.parse(text.encode(errors="replace"), in_force=in_force)


def check(workspace: str, parsed: Parsed, *, actor: str) -> None:
    """Raise Invalid or Mistake if `apply` would."""
    if actor != HOST:
        before = rulebook.current(workspace).document
        if before.locked:
            raise Mistake("The configuration is locked to a file. Change it with `config apply`.")
        if problems := [parsed.problem(*p) for p in hostonly.changes(before, parsed.document)]:
            raise Invalid(problems)
    book = rulebook.build(Workspace.objects.get(name=workspace), parsed.document)
    if problems := [parsed.problem(("targets",), message) for message in _collisions(book)]:
        raise Invalid(problems)


def apply(workspace: str, parsed: Parsed, *, actor: str, based_on: int | None = None) -> int:
    """Gives the version's number. `based_on` is the version that an editor started from."""
    with chain.writing(workspace):
        number = version.number if (version := latest(workspace)) else 0
        if based_on not in (None, number):
            raise Mistake("Someone else changed the configuration meanwhile. Start from theirs.")
        check(workspace, parsed, actor=actor)
        if actor != HOST:
            loosening.require_signature(workspace, parsed.document, actor=actor)
        document = parsed.document.model_dump_json(by_alias=True, exclude_unset=True)
        pinning.suspend_what_it_exposes(workspace, parsed.document)
        applied = PolicyVersion.objects.create(
            workspace=workspace,
            number=number + 1,
            source=parsed.source,
            document=document,
            applied_by=actor,
        )
        Workspace.changed(workspace)
        events.record(
            workspace,
            "config.applied",
            actor=actor,
            policy_version=number + 1,
            hash=pins.hash_of(document),
        )
        moves.withdraw_approvals(applied)
        ending.end_outdated(workspace, actor=actor)
        revalidation.stop_all_void(workspace)
    return number + 1


def _collisions(book: rulebook.Rulebook) -> Iterator[str]:
    for name in book.collisions:
        yield f"two tools would be published as {name}; give one target another prefix"
