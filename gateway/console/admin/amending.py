"""Saving a form into the configuration. What an admin should know first is shown first."""

import hashlib
from dataclasses import dataclass
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from approvals.preview import compare
from gateway.catalog.rulebook import Rulebook
from gateway.config.safeyaml import Path
from gateway.identity.callers import Caller
from gateway.identity.errors import Mistake
from gateway.operations.setup import amendments, secrets
from gateway.operations.setup.amendments import Amendment, Preview


@dataclass(frozen=True)
class Page:
    """A page that makes one change, and then leads `back`."""

    request: HttpRequest
    caller: Caller
    book: Rulebook  # from which the change is worked out
    template: str
    back: str
    context: dict[str, Any]

    def show(self, status: int = 200, **more: Any) -> HttpResponse:
        shown = {"book": self.book, "back": self.back, **self.context, **more}
        # Only a page that has shown the conflict moves on to the newer version.
        shown.setdefault("based_on", self.request.POST.get("based_on", self.book.version))
        if (form := shown.get("form")) and form.errors:
            status = 400
        return render(self.request, self.template, {"caller": self.caller, **shown}, status=status)

    def save(self, amendment: Amendment, done: str) -> HttpResponse:
        """A GET only shows what would happen."""
        posted = self.request.POST
        if self.book.document.locked:
            return self.show(409 if posted else 200)
        if not (amendment.changes or amendment.secrets):
            messages.info(self.request, _("Nothing was changed."))
            return redirect(self.back)
        try:
            preview = amendments.preview(self.caller, amendment, based_on=self.book.version)
            warnings = [self._worded(amendment.subject, *each) for each in preview.warnings]
            # A second look would cost the typed secret, so a warning about it follows the saving.
            first = [] if amendment.secrets else warnings
            overtaken = bool(posted) and posted.get("based_on") != str(self.book.version)
            seen = _digest(preview, first)
            if not posted or overtaken or (seen and posted.get("seen") != seen):
                return self.show(
                    409 if overtaken else 200,
                    based_on=self.book.version,
                    comparison=compare(preview.before, preview.after) if overtaken else None,
                    warnings=first,
                    consequences=preview.consequences,
                    seen=seen,
                )
            amendments.apply(self.caller, amendment, based_on=self.book.version)
        except Mistake as error:
            return self.show(409, mistake=str(error))
        messages.success(self.request, done)
        if amendment.secrets:
            for warning in [*warnings, *map(secrets.warning, amendment.secrets.values())]:
                messages.warning(self.request, warning)
        return redirect(self.back)

    def _worded(self, subject: Path, path: Path, text: str) -> str:
        section, name = path[:2]
        if path[:2] == subject:
            return f"{capfirst(text)}."
        if section == "rules":
            place = _("The rule %s") % self.book.document.rules[int(name)].name
        else:
            place = _("Another grant") if section == "grants" else str(name)
        return f"{place}: {text}."


def set_choices(form: forms.Form, name: str, choices: Any) -> None:
    field = form.fields[name]
    assert isinstance(field, forms.ChoiceField)
    field.choices = choices


def _digest(preview: Preview, warnings: list[str]) -> str:
    """Of what must be seen before saving. Empty if there is nothing."""
    ending = [*preview.consequences.stopped, *preview.consequences.standing]
    parts = [*warnings, *sorted(str(each.pk) for each in ending)]
    return hashlib.sha256(ascii(parts).encode()).hexdigest() if parts else ""
