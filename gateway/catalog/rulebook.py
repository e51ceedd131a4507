"""All that the gate needs to know about a workspace, compiled once for each revision."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from django.db import connection

from gateway import packs
from gateway.config.document import Document
from gateway.connectors.base import Endpoint, Listing
from gateway.identity.models import Workspace
from gateway.vault.models import Secret

from . import pins, publishing
from .models import PolicyVersion, TargetState
from .tools import Tool


@dataclass(frozen=True, eq=False)
class Served:
    """A configured target. It has tools once they are pinned."""

    endpoint: Endpoint
    state: TargetState
    pinned: Listing
    tools: dict[str, Tool]  # by the target's own names

    @property
    def open(self) -> bool:
        return not (self.state.suspended_at or self.state.revoked_at)

    @property
    def pack_fault(self) -> str:
        return packs.fault(self.endpoint.settings.pack)

    @cached_property
    def changed_tools(self) -> frozenset[str]:
        """The pinned tools that the target now describes differently, or not at all."""
        if not self.state.suspended_at or self.state.seen_hash == self.state.pinned_hash:
            return frozenset()
        seen = set(map(pins.hash_of, pins.load(self.state.seen).tools))
        return frozenset(name for name, t in self.tools.items() if t.definition_hash not in seen)


@dataclass(frozen=True, eq=False)
class Rulebook:
    workspace: str
    revision: int
    version: int
    document: Document
    writes_paused: bool
    targets: dict[str, Served]

    @cached_property
    def tools(self) -> dict[str, Tool]:
        """By published name. A name that two tools claim belongs to neither."""
        clashing = set(self.collisions)
        return {t.published_name: t for t in self._exposed if t.published_name not in clashing}

    @cached_property
    def collisions(self) -> list[str]:
        names = Counter([*publishing.BUILT_IN, *(tool.published_name for tool in self._exposed)])
        # A tool that has this name by itself keeps it, and plans are then not offered.
        names.update(
            publishing.PLAN for t in self._exposed if t.contract.publish_as == publishing.PLAN
        )
        return sorted(name for name, count in names.items() if count > 1)

    def called(self, name: str) -> Tool | None:
        """By its published name, or by one that it had before."""
        return self.tools.get(name) or self._by_earlier_name.get(name)

    def tool(self, target: str, name: str) -> Tool | None:
        """Any pinned tool, exposed or not."""
        return self.targets[target].tools.get(name) if target in self.targets else None

    @cached_property
    def droppable(self) -> frozenset[str]:
        """For our own tools: a framework that adds an argument adds it to every tool."""
        targets = self.document.targets.values()
        return frozenset(name for target in targets for name in target.drop_arguments)

    @cached_property
    def _by_earlier_name(self) -> dict[str, Tool]:
        claims = [(name, tool) for tool in self._exposed for name in tool.earlier_names]
        counts = Counter([*self.collisions, *(name for name, _ in claims)])
        return {name: tool for name, tool in claims if counts[name] == 1}

    @cached_property
    def _exposed(self) -> list[Tool]:
        return [
            tool
            for served in self.targets.values()
            for tool in served.tools.values()
            if tool.contract.expose and tool.name not in (served.state.unreviewed or ())
        ]


_compiled: dict[str, Rulebook] = {}


def cached(workspace: str, revision: int) -> Rulebook | None:
    book = _compiled.get(workspace)
    return book if book and book.revision == revision else None


def current(workspace: str) -> Rulebook:
    # Asked several times for each write, so plain SQL.
    with connection.cursor() as cursor:
        cursor.execute("SELECT revision FROM identity_workspace WHERE name = %s", [workspace])
        found = cursor.fetchone()
    book = cached(workspace, found[0]) if found else None
    if book is None:
        row = Workspace.objects.get(name=workspace)
        version = PolicyVersion.objects.filter(workspace=workspace).order_by("number").last()
        document = Document.model_validate_json(version.document if version else '{"version":1}')
        book = _compiled[workspace] = build(row, document, version.number if version else 0)
    return book


def build(workspace: Workspace, document: Document, version: int = 0) -> Rulebook:
    """What a document means on top of the workspace's pins. It need not be the one in force."""
    name = workspace.name
    secrets = {secret.name: secret for secret in Secret.objects.filter(workspace=name)}
    states = {state.name: state for state in TargetState.objects.filter(workspace=name)}
    targets = {}
    for target, settings in document.targets.items():
        state = states.get(target) or TargetState(workspace=name, name=target)
        pinned = pins.load(state.pinned)
        importer = pinned.importer if state.pinned and settings.kind == "http" else None
        limit = document.limits.result_bytes
        targets[target] = Served(
            endpoint=Endpoint(name, target, settings, limit, secrets, importer, pinned.tools),
            state=state,
            pinned=pinned,
            tools={tool["name"]: Tool(target, settings, tool) for tool in pinned.tools},
        )
    book = Rulebook(name, workspace.revision, version, document, workspace.writes_paused, targets)
    book.tools  # noqa: B018 - worked out here, off the event loop
    return book
