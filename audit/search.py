"""Select events."""

from dataclasses import dataclass
from datetime import datetime

import orjson
from django.db.models import Q, QuerySet

from audit import lines, sieves, stored
from audit.models import Event


@dataclass(frozen=True)
class Search:
    kind: str = ""  # `operation` also finds `operation.filed`
    operation: str = ""
    person: str = ""  # an id, in any field
    resource: str = ""  # a keyed digest
    agent: str = ""
    target: str = ""
    tool: str = ""
    since: datetime | None = None
    before: datetime | None = None
    having: tuple[tuple[str, str], ...] = ()  # more fields, each with its value
    aliases: tuple[tuple[str, str], ...] = ()  # targets and tools that `tool` also stands for

    def events(self, workspace: str) -> QuerySet[Event]:
        found = stored.of(workspace)
        if self.kind:
            found = found.filter(Q(kind=self.kind) | Q(kind__startswith=f"{self.kind}."))
        if self.operation:
            # The second condition lets the database use its partial index.
            found = found.filter(operation=self.operation, operation__gt="")
        if self.since:
            found = found.filter(time__gte=lines.stamp(self.since))
        if self.before:
            found = found.filter(time__lt=lines.stamp(self.before))
        if names := [name for name in (self.person, self.resource) if name]:
            found = found.filter(sieves.where(workspace, names))
        # Lines are canonical, and a quote inside a value is escaped, so these match whole values.
        for value in names:
            found = found.filter(line__contains=_json(value))
        for name, value in (("agent", self.agent), ("target", self.target), *self.having):
            if value:
                found = found.filter(_has(name, value))
        if self.tool:
            aliases = (_has("target", target) & _has("tool", tool) for target, tool in self.aliases)
            found = found.filter(Q(_has("tool", self.tool), *aliases, _connector=Q.OR))
        return found


def _has(name: str, value: str) -> Q:
    return Q(line__icontains=f'"{name}":{_json(value)}')


def _json(value: str) -> str:
    return orjson.dumps(value).decode()
