"""How far the chain is signed and delivered, and whether anything is wrong with it."""

from typing import Any

from django.contrib import messages
from django.db import connection
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from audit import checkpoints, stored, triggers
from audit.errors import Invalid
from audit.models import Feed
from gateway.catalog import rulebook
from gateway.console.access import member
from gateway.identity.callers import Caller


@require_safe
@member("auditor", "admin")
def page(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    workspace = caller.workspace
    try:
        size, head = stored.head(workspace)
    except Invalid:
        return redirect("audit")  # whose alarms say why
    latest = checkpoints.latest(workspace)
    context = {
        "alarms": alarms(workspace),
        "size": size,
        "head": head,
        "checkpoint": latest,
        "unsigned": size - (latest.size if latest else 0),
        "key": str(checkpoints.signer(workspace).public),
        "feeds": _feeds(workspace)[1:],
    }
    return render(request, "audit/chain.html", context)


@require_POST
@member("auditor", "admin")
def checkpoint(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    try:
        signed = checkpoints.issue(caller.workspace)
    except Invalid as error:
        messages.error(request, _("Nothing was signed. %(why)s") % {"why": error})
        return redirect("audit-chain")
    disposition = f'attachment; filename="checkpoint-{signed.size}.txt"'
    return HttpResponse(
        signed.note, "text/plain; charset=utf-8", headers={"Content-Disposition": disposition}
    )


def alarms(workspace: str) -> list[str]:
    found = [
        f"{feed['label']}: {feed['state'].problem}"
        for feed in _feeds(workspace)
        if feed["configured"] and feed["state"] and feed["state"].problem
    ]
    if triggers.missing(connection):
        found.append(_("The database does not protect the audit: run `counterseal migrate`."))
    try:
        if Feed.objects.filter(workspace=workspace, position__gt=stored.size(workspace)).exists():
            found.append(_("Events that were signed or delivered are missing from the database."))
    except Invalid as error:
        found.append(str(error))
    return found


def _feeds(workspace: str) -> list[dict[str, Any]]:
    settings = rulebook.current(workspace).document.audit
    states = {feed.name: feed for feed in Feed.objects.filter(workspace=workspace)}
    return [
        {"label": label, "configured": bool(configured), "state": states.get(name)}
        for name, label, configured in (
            ("signing", _("Signing"), True),
            ("checkpoints.file", _("Checkpoint file"), settings.checkpoints.file),
            ("checkpoints.webhook", _("Checkpoint webhook"), settings.checkpoints.webhook),
            ("siem", _("SIEM webhook"), settings.siem),
        )
    ]
