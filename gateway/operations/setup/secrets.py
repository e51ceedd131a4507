"""Secrets go in, and only connectors take them out."""

import itertools
import re
from collections.abc import Iterable

from audit import chain, events
from gateway.connectors import masking
from gateway.identity.errors import Mistake, require_name
from gateway.identity.models import Workspace
from gateway.vault.models import Secret

MAX_LENGTH = 64 * 1024
SAFE_LENGTH = 12
_WORDS = re.compile(r"[A-Z]?[a-z]{1,19}\d{0,4}|[A-Z]{1,20}")


def store(workspace: str, name: str, value: str, *, actor: str) -> None:
    require_name(name, "Secret")
    if not value or len(value) > MAX_LENGTH or "\0" in value:
        raise Mistake(f"A secret is text of 1 to {MAX_LENGTH:,} characters.")
    with chain.writing(workspace):
        existing = Secret.objects.filter(workspace=workspace, name=name).first()
        secret = existing or Secret(workspace=workspace, name=name)
        secret.seal(value)
        secret.save()
        Workspace.changed(workspace)
        events.record(workspace, "secret.set", actor=actor, name=name)


def free_name(workspace: str, wanted: str, *, taken: Iterable[str] = ()) -> str:
    used = {*taken, *Secret.objects.filter(workspace=workspace).values_list("name", flat=True)}
    names = itertools.chain([wanted], (f"{wanted}-{number}" for number in itertools.count(2)))
    return next(name for name in names if name not in used)


def warning(value: str) -> str:
    """Why this value, or masking it, will do harm, or nothing. It never quotes the value."""
    text = value.strip()
    if not text:
        return "This secret is blank, so whatever uses it will fail."
    if len(text) < masking.SHORTEST:
        return "This secret is so short that it is not masked in what targets answer."
    if len(text) < SAFE_LENGTH or _WORDS.fullmatch(text):
        return (
            "This secret is short or an ordinary word. Wherever the same text occurs in a target, "
            f"agents will read {masking.PLACEHOLDER} and cannot write it back. "
            "Use a long, random one."
        )
    return ""


def delete(workspace: str, name: str, *, actor: str) -> None:
    with chain.writing(workspace):
        deleted, _ = Secret.objects.filter(workspace=workspace, name=name).delete()
        if not deleted:
            raise Mistake(f"No secret is named {name!r}.")
        Workspace.changed(workspace)
        events.record(workspace, "secret.deleted", actor=actor, name=name)
