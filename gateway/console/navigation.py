"""The menu. Leaving a link out is a courtesy: each view checks roles itself."""

from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from gateway.console.labels import Label
from gateway.identity import callers

from . import workspaces
from .inbox import queues


@dataclass(frozen=True)
class Link:
    href: str
    label: Label
    roles: tuple[str, ...] = ()
    counter: str = ""


_SECTIONS: list[tuple[Label, list[Link]]] = [
    (
        "",
        [
            Link("/", _("Inbox"), counter="inbox"),
            Link("/attention/", _("Needs attention"), counter="attention"),
            Link("/history/", _("History")),
            Link("/standing/", _("Standing approvals")),
            Link("/agents/", _("My agents"), ("operator", "admin")),
            Link("/connections/", _("Connected accounts"), ("operator", "admin")),
        ],
    ),
    (
        _("Oversight"),
        [
            Link("/insights/", _("Insights"), ("approver", "admin", "auditor")),
            Link("/audit/", _("Audit"), ("admin", "auditor")),
        ],
    ),
    (
        _("Admin"),
        [
            Link("/targets/", _("Targets"), ("admin",)),
            Link("/people/", _("People"), ("admin",)),
            Link("/configuration/", _("Configuration"), ("admin",)),
            Link("/notifications/", _("Notifications"), ("admin",)),
            Link("/control/", _("Control"), ("admin",)),
            Link("/setup/", _("Set-up"), ("admin",)),
        ],
    ),
]


def menu(request: HttpRequest) -> dict[str, Any]:
    memberships = workspaces.memberships(request)
    roles = set(memberships[0].roles) if memberships else set()
    if memberships:
        workspaces.show(request, memberships[0].workspace_id)
    sections = [
        (title, [link for link in links if not link.roles or roles.intersection(link.roles)])
        for title, links in (_SECTIONS if roles else [])
    ]
    top = "/" + "".join(request.path.partition("/")[2].partition("/")[:2])
    return {
        "person": request.user.get_username(),
        "roles": roles,
        "counts": queues.counts(callers.as_caller(memberships[0])) if memberships else None,
        "workspace": memberships[0].workspace_id if memberships else "",
        "in_several": workspaces.is_in_several(request),
        "other_workspaces": [row.workspace_id for row in memberships[1:]],
        "sections": [(title, links) for title, links in sections if links],
        "here": next((link for _, links in sections for link in links if link.href == top), None),
    }
