"""What an auditor asks for, on the page and in the API."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from audit import digests
from audit.search import Search
from gateway.catalog import rulebook
from gateway.identity.models import Membership

from . import audit_kinds, names
from .date_fields import DayField, end_of, start_of


def _text(label: Any, length: int = 200) -> forms.CharField:
    return forms.CharField(label=label, max_length=length, required=False)


class Filters(forms.Form):
    resource = _text(_("Resource"), 4096)
    person = _text(_("Person"))
    operation = _text(_("Operation"))
    kind = _text(_("Kind of event"))
    agent = _text(_("Agent"))
    target = _text(_("Target"))
    tool = _text(_("Tool"))
    since = DayField(_("From"), required=False)
    until = DayField(_("To"), required=False)
    resource_digest = forms.RegexField(r"^[0-9a-f]{64}\Z", required=False, widget=forms.HiddenInput)

    def __init__(self, workspace: str, data: Any = None, **options: Any) -> None:
        super().__init__(data, **options)
        self.workspace = workspace

    def clean_person(self) -> str:
        if not (given := self.cleaned_data["person"]):
            return ""
        if Membership.objects.filter(user=given, workspace=self.workspace).exists():
            return str(given)
        named = names.people_called(self.workspace, given)
        erased = names.erased(self.workspace, named)
        if found := [user for user in named if user not in erased]:
            return found[0]
        for actor, label in names.ACTORS.items():
            if names.folded(given) in (actor, names.folded(str(label))):
                return actor
        raise forms.ValidationError(_("Nobody here has that name or id."))

    def clean_operation(self) -> str:
        return str(self.cleaned_data["operation"]).lower()

    def clean_kind(self) -> str:
        """Any stored kind or its first part, or one of the explorer's narrower choices."""
        kind = str(self.cleaned_data["kind"]).lower()
        if ":" in kind and kind not in audit_kinds.BY_KEY:
            raise forms.ValidationError(_("There is no such kind of event."))
        return kind

    def impersonal(self) -> dict[str, Any]:
        """The same filters with a digest and an id, fit for an address and so for a log."""
        asked = dict(self.cleaned_data)
        if resource := asked.pop("resource"):
            asked["resource_digest"] = digests.keyed(self.workspace, "resource", resource)
        return {name: value for name, value in asked.items() if value}

    def search(self) -> Search:
        asked = self.impersonal()
        since, until = asked.pop("since", None), asked.pop("until", None)
        if (kind := audit_kinds.BY_KEY.get(asked.get("kind", ""))) and kind.field:
            asked |= {"kind": kind.name, "having": ((kind.field, kind.value),)}
        if tool := asked.get("tool"):
            asked["aliases"] = tuple(names.tools_called(rulebook.current(self.workspace), tool))
        return Search(
            resource=asked.pop("resource_digest", ""),
            since=since and start_of(since),
            before=until and end_of(until),
            **asked,
        )
