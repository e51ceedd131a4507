"""Secrets go in, and only connectors take them out."""

from audit import chain, events
from gateway.identity.errors import Mistake, require_name
from gateway.identity.models import Workspace
from gateway.vault.models import Secret

MAX_LENGTH = 64 * 1024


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


def delete(workspace: str, name: str, *, actor: str) -> None:
    with chain.writing(workspace):
        deleted, _ = Secret.objects.filter(workspace=workspace, name=name).delete()
        if not deleted:
            raise Mistake(f"No secret is named {name!r}.")
        Workspace.changed(workspace)
        events.record(workspace, "secret.deleted", actor=actor, name=name)
