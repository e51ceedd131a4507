"""Settings that reach the host itself. An admin in the browser is not the host's owner."""

from collections.abc import Iterator
from typing import Any

from gateway import packs

from .document import Document
from .fields import names_a_url
from .safeyaml import Path


def changes(before: Document, after: Document) -> Iterator[tuple[Path, str]]:
    old = dict(_settings(before))
    for path, value in _settings(after):
        if value != old.get(path):
            yield path, "can be set or changed only with `counterseal config apply` on the host"


def lost_targets(before: Document, after: Document) -> list[str]:
    """Those that an admin in the browser could not make again as they were."""
    paths = [path for path, _ in changes(after, before) if path[0] == "targets"]
    return list(dict.fromkeys(str(path[1]) for path in paths))


def _settings(document: Document) -> Iterator[tuple[Path, Any]]:
    for name, target in document.targets.items():
        if target.command:
            yield ("targets", name, "command"), target.command
            # Variables such as NODE_OPTIONS run code as surely as a command does.
            yield ("targets", name, "env"), target.env
            yield ("targets", name, "read_env"), target.read_env
            yield ("targets", name, "cwd"), target.cwd
            yield ("targets", name, "placeholders"), target.placeholders
            # The pack is what keeps a child away from our own keys.
            yield ("targets", name, "pack"), target.pack
        elif isinstance(target.pack, packs.Applied) and target.pack.from_file:
            yield ("targets", name, "pack"), target.pack
        if target.in_cluster:
            # The pod's own account belongs to the installation, not to one workspace.
            yield ("targets", name, "in_cluster"), target.in_cluster
        if target.openapi and not names_a_url(target.openapi):
            yield ("targets", name, "openapi"), target.openapi
    yield from _files(("audit",), document.audit.model_dump(mode="json"))


def _files(path: Path, section: dict[str, Any]) -> Iterator[tuple[Path, Any]]:
    for key, value in section.items():
        if key == "file" and value:
            yield (*path, key), value
        elif isinstance(value, dict):
            yield from _files((*path, key), value)
