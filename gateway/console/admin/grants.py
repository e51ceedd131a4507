"""Adding, changing and removing grants."""

import hashlib
from dataclasses import replace
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.text import format_lazy
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from gateway.catalog import rulebook
from gateway.catalog.rulebook import Rulebook
from gateway.config.policy import Grant
from gateway.identity import callers
from gateway.identity.callers import Caller
from gateway.oauth.consent import MEANINGS
from gateway.operations.setup import config_warnings
from gateway.operations.setup.amendments import Amendment
from gateway.operations.setup.yaml_edits import APPEND, REMOVE

from . import amending, pages
from .forms import AS_TYPED
from .pages import FORM, READ, page, show


class Patterns(forms.CharField):
    """One a line."""

    def __init__(self, label: Any, help_text: Any, **options: Any) -> None:
        widget = forms.Textarea({**AS_TYPED, "rows": 2, "class": "mono"})
        super().__init__(
            label=label, help_text=help_text, max_length=50_000, widget=widget, **options
        )

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return _lines(super().clean(value))

    def has_changed(self, initial: Any, data: Any) -> bool:
        return _lines(self.prepare_value(initial) or "") != _lines(data or "")


class GrantForm(forms.Form):
    to = forms.ChoiceField(
        label=_("To"), help_text=_("It counts only for people who have the role operator.")
    )
    target = forms.ChoiceField(label=_("Target"))
    classes = forms.MultipleChoiceField(
        label=_("What their agents may ask for"),
        choices=[(name, format_lazy("{}: {}", name, text)) for name, text in MEANINGS.items()],
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": _("Tick at least one class.")},
    )
    resources = Patterns(
        _("Resources"),
        _("One pattern a line, such as invoice-*. A tool that names no resource needs * alone."),
    )
    tools = Patterns(
        _("Only these tools"),
        _("Optional. One pattern a line, by the target's own names."),
        required=False,
    )
    agents = Patterns(_("Only these agents"), _("Optional. One pattern a line."), required=False)

    def __init__(self, data: Any, book: Rulebook, initial: dict[str, Any]) -> None:
        super().__init__(data, initial=initial)
        members = list(callers.members(book.workspace))
        holders = {f"group:{group}" for member in members for group in member.groups}
        holders.update(f"user:{m.user.username}" for m in members if "operator" in m.roles)
        holders.update(grant.to for grant in book.document.grants)
        choose = ("", _("Choose…"))
        amending.set_choices(self, "to", [choose, *((name, name) for name in sorted(holders))])
        amending.set_choices(self, "target", [choose, *((name, name) for name in book.targets)])
        if any(served.endpoint.settings.dsn for served in book.targets.values()):
            tables = _("In a database they are tables, such as public.orders or public.*.")
            resources = self.fields["resources"]
            resources.help_text = format_lazy("{} {}", resources.help_text, tables)
        # Tools with `resource: none` need no pattern, and a grant for them may have none.
        self.fields["resources"].required = initial.get("resources") != []


@page(READ)
def index(request: HttpRequest, caller: Caller) -> HttpResponse:
    book = rulebook.current(caller.workspace)
    found = config_warnings.in_(book, on_page=True)
    rows = [
        (grant, key_of(grant), [text for path, text in found if path[:2] == ("grants", number)])
        for number, grant in enumerate(book.document.grants)
    ]
    return show(request, caller, "grants", book=book, rows=rows)


@page(FORM)
def add(request: HttpRequest, caller: Caller) -> HttpResponse:
    return add_and_return(request, caller, reverse("grants"))


def add_and_return(request: HttpRequest, caller: Caller, back: str) -> HttpResponse:
    book = rulebook.current(caller.workspace)
    only_target = next(iter(book.targets)) if len(book.targets) == 1 else ""
    initial = {
        "to": request.GET.get("to"),
        "target": request.GET.get("target", only_target),
        "classes": request.GET.getlist("classes") or ["read"],
        "resources": ["*"],
    }
    form = GrantForm(pages.posted(request), book, initial)
    here = replace(_page(request, caller, book, "grant", form=form), back=back)
    if not form.is_valid():
        return here.show()
    added = {key: value for key, value in form.cleaned_data.items() if value}
    if Grant.model_validate(added) in book.document.grants:
        form.add_error(None, _("There is such a grant already."))
        return here.show()
    amendment = Amendment({("grants", APPEND): added}, ("grants", len(book.document.grants)))
    return here.save(amendment, gettext("The grant is added."))


@page(FORM)
def change(request: HttpRequest, caller: Caller, key: str) -> HttpResponse:
    book = rulebook.current(caller.workspace)
    if not (numbers := _numbers(book, key)):
        return _gone(request)
    form = GrantForm(pages.posted(request), book, book.document.grants[numbers[0]].model_dump())
    here = _page(request, caller, book, "grant", form=form, key=key)
    if not form.is_valid():
        return here.show()
    changes: dict[tuple[str, ...], Any] = {
        ("grants", str(number), name): form.cleaned_data[name] or REMOVE
        for number in numbers
        for name in form.changed_data
    }
    return here.save(Amendment(changes, ("grants", numbers[0])), gettext("The grant is changed."))


@page(FORM)
def remove(request: HttpRequest, caller: Caller, key: str) -> HttpResponse:
    book = rulebook.current(caller.workspace)
    if not (numbers := _numbers(book, key)):
        return _gone(request)
    here = _page(request, caller, book, "remove_grant", grant=book.document.grants[numbers[0]])
    amendment = Amendment({("grants", str(number)): REMOVE for number in reversed(numbers)})
    return here.save(amendment, gettext("The grant is removed."))


def key_of(grant: Grant) -> str:
    """A grant has no name, and its place in the list is another's once one above it is removed."""
    return hashlib.sha256(grant.model_dump_json().encode()).hexdigest()[:16]


def _numbers(book: Rulebook, key: str) -> list[int]:
    """Twins go together: narrowing or removing one alone would change nothing."""
    return [number for number, grant in enumerate(book.document.grants) if key_of(grant) == key]


def _page(
    request: HttpRequest, caller: Caller, book: Rulebook, template: str, **context: Any
) -> amending.Page:
    template = f"admin_pages/{template}.html"
    return amending.Page(request, caller, book, template, reverse("grants"), context)


def _gone(request: HttpRequest) -> HttpResponse:
    said = gettext("That grant was changed or removed meanwhile. Nothing was saved.")
    messages.error(request, said)
    return redirect("grants")


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]
