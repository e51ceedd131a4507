"""Notification channels, and how their latest messages fared."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from django.contrib import messages
from django.db.models import Prefetch
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from gateway.catalog import rulebook
from gateway.config.document import Document
from gateway.config.fields import SecretRef
from gateway.config.notifications import Channel
from gateway.console.admin import pages
from gateway.identity import callers
from gateway.identity.callers import Caller
from gateway.notifications import delivery
from gateway.notifications.models import Message, Notice

from .forms import ALLOW, EVENTS, KINDS

SHOWN = 50
_SET_ON_THE_HOST = re.compile(r"run `counterseal secret set (\S+)`")


@dataclass(frozen=True)
class Row:
    name: str
    channel: Channel
    destination: str
    rules: list[str]
    waiting: int
    latest: Message | None

    @property
    def kind(self) -> str:
        return str(KINDS[self.channel.kind])

    @property
    def events(self) -> list[str]:
        chosen = [str(words) for event, words in EVENTS.items() if event in self.channel.events]
        return chosen if len(chosen) < len(EVENTS) else [_("All")]


@pages.page(pages.READ)
def channels(request: HttpRequest, caller: Caller) -> HttpResponse:
    book = rulebook.current(caller.workspace)
    document = book.document
    troubled = request.GET.get("show") == "errors"
    sent = Message.objects.filter(workspace=caller.workspace).order_by("-created_at")
    if troubled:
        sent = sent.filter(status__in=("retrying", "failed"))
    recent = sent.prefetch_related(Prefetch("notices", Notice.objects.order_by("pk"), "held"))
    names = pages.names(caller)
    by_mail = any(channel.kind == "email" for channel in document.notifications.values())
    unreachable = callers.members(caller.workspace).filter(user__email="")
    context = {
        "caller": caller,
        "rows": [_row(caller.workspace, document, name) for name in document.notifications],
        "recent": [(each, names.get(each.recipient), _why(each)) for each in recent[:SHOWN]],
        "book": book,
        "kinds": KINDS.items(),
        "troubled": troubled,
        "without_address": [m.user for m in unreachable if m.roles] if by_mail else [],
    }
    return render(request, "channels/list.html", context)


@pages.page(pages.CHANGE)
def send_test(request: HttpRequest, caller: Caller, name: str) -> HttpResponse:
    channel = rulebook.current(caller.workspace).document.notifications.get(name)
    if channel is None:
        raise Http404
    message = delivery.test(caller, name, channel)
    said = {"name": name, "why": _why(message)}
    if message.status == "sent":
        messages.success(request, _("%(name)s accepted the test message.") % said)
    else:
        messages.error(request, _("%(name)s did not take the test message. %(why)s") % said)
    return redirect("channels")


def _why(message: Message) -> str:
    """A sender's error names a key or a command. Here, a field or a page does that job."""
    field = _("the channel's “%(field)s”") % {"field": ALLOW}
    error = message.error.replace(f"notifications.{message.channel}.network.allow", field)
    return _SET_ON_THE_HOST.sub(_("set \\1 under Configuration, Secrets"), error)


def _row(workspace: str, document: Document, name: str) -> Row:
    channel, here = document.notifications[name], {"workspace": workspace, "channel": name}
    tried = Message.objects.filter(status__in=("sent", "retrying", "failed"), **here)
    waiting = Notice.objects.filter(due_at__isnull=False, **here).count()
    waiting += Message.objects.filter(due_at__isnull=False, **here).count()
    if isinstance(channel.url, SecretRef):
        destination = _("the address in the secret %(name)s") % {"name": channel.url.secret}
    else:
        destination = channel.host or urlsplit(channel.url or "").netloc
    rules = [rule.name for rule in document.rules if name in rule.notify]
    return Row(name, channel, destination, rules, waiting, tried.order_by("created_at").last())
