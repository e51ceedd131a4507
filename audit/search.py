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
        for name in ("agent", "target", "tool"):
            if value := getattr(self, name):
                found = found.filter(line__contains=f'"{name}":{_json(value)}')
        return found


def _json(value: str) -> str:
    return orjson.dumps(value).decode()
