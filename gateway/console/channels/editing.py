"""Adding, changing and removing notification channels."""

from collections.abc import Collection
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_post_parameters

from gateway.catalog import rulebook
from gateway.catalog.rulebook import Rulebook
from gateway.config.document import Document
from gateway.console.admin import amending, pages
from gateway.identity.callers import Caller
from gateway.operations.setup import config_warnings, secrets
from gateway.operations.setup.amendments import Amendment
from gateway.operations.setup.yaml_edits import REMOVE

from .forms import KINDS, OAUTH, SECRETS, ChannelForm

Changes = dict[tuple[str, ...], Any]
# The key that a field is saved under, where it is not the field's name.
_KEYS = {**SECRETS, "sender": "from", "allow": "network", **dict.fromkeys(OAUTH, "oauth")}


@sensitive_post_parameters(*SECRETS)
@pages.page(pages.FORM)
def add(request: HttpRequest, caller: Caller) -> HttpResponse:
    if (kind := request.GET.get("kind", "email")) not in KINDS:
        raise Http404
    return _edit(request, caller, rulebook.current(caller.workspace), kind, "")


@sensitive_post_parameters(*SECRETS)
@pages.page(pages.FORM)
def change(request: HttpRequest, caller: Caller, name: str) -> HttpResponse:
    book = rulebook.current(caller.workspace)
    if name not in book.document.notifications:
        return _gone(request)
    return _edit(request, caller, book, book.document.notifications[name].kind, name)


@pages.page(pages.FORM)
def remove(request: HttpRequest, caller: Caller, name: str) -> HttpResponse:
    book = rulebook.current(caller.workspace)
    if (channel := book.document.notifications.get(name)) is None:
        return _gone(request)
    context = {
        "name": name,
        "rules": [rule.name for rule in book.document.rules if name in rule.notify],
        "secrets": [secret for _path, secret in config_warnings.secret_references(channel)],
    }
    here = amending.Page(
        request, caller, book, "channels/remove.html", reverse("channels"), context
    )
    changes = {("notifications", name): REMOVE, **_routing(book.document, name, [])}
    return here.save(Amendment(changes), _("The channel %(name)s is removed.") % {"name": name})


def _edit(
    request: HttpRequest, caller: Caller, book: Rulebook, kind: str, name: str
) -> HttpResponse:
    form = ChannelForm(pages.posted(request), book.document, kind, name)
    retype = any(request.POST.get(field) for field in SECRETS)
    context = {"form": form, "name": name, "kind": kind, "label": KINDS[kind], "retype": retype}
    here = amending.Page(request, caller, book, "channels/edit.html", reverse("channels"), context)
    if not form.is_valid():
        return here.show()
    name = name or form.cleaned_data["name"]
    typed = form.typed_secrets()
    names = {field: _secret_name(book, form, name, field) for field in typed}
    changes = _changes(form, name, form.settings(names))
    changes |= _routing(book.document, name, form.cleaned_data.get("rules", []))
    values = {names[field]: value for field, value in typed.items()}
    done = _("The channel %(name)s is saved. Send a test to see that it works.") % {"name": name}
    return here.save(Amendment(changes, ("notifications", name), values), done)


def _changes(form: ChannelForm, name: str, settings: dict[str, Any]) -> Changes:
    if form.channel is None:
        return {("notifications", name): {key: value for key, value in settings.items() if value}}
    # Only what was touched is written, so that the rest keeps its spelling and its comments.
    touched = {_KEYS.get(field, field) for field in form.changed_data}
    if touched & {"username", "oauth"}:
        touched.add("password")
    before = form.channel.model_dump(mode="json", by_alias=True)
    return {
        ("notifications", name, key): value or REMOVE
        for key, value in settings.items()
        if key in touched and (value or None) != before[key]
    }


def _routing(document: Document, channel: str, rules: Collection[str]) -> Changes:
    """Makes exactly these rules name the channel."""
    changes: Changes = {}
    for number, rule in enumerate(document.rules):
        if (rule.name in rules) != (channel in rule.notify):
            others = [name for name in rule.notify if name != channel]
            notify = [*others, channel] if rule.name in rules else others
            changes["rules", str(number), "notify"] = notify or REMOVE
    return changes


def _secret_name(book: Rulebook, form: ChannelForm, channel: str, field: str) -> str:
    """A secret is replaced only where nothing else uses it."""
    used = [name for _path, name in config_warnings.secret_references(book.document)]
    if (kept := form.kept(field)) and used.count(kept.secret) == 1:
        return kept.secret
    wanted = f"{channel[:45]}-{SECRETS[field].replace('_', '-')}"
    return secrets.free_name(book.workspace, wanted, taken=used)


def _gone(request: HttpRequest) -> HttpResponse:
    messages.error(request, _("There is no such channel any more. Nothing was saved."))
    return redirect("channels")
