"""The audit's filters with their choices in words."""

from functools import cached_property
from typing import Any

from django import forms
from django.utils.translation import gettext as _

from gateway.catalog import rulebook
from gateway.catalog.models import TargetState
from gateway.identity.models import Agent, Membership
from gateway.operations.reports import audit_kinds, names
from gateway.operations.reports.audit_filters import Filters


class SearchForm(Filters):
    """Names are offered, not insisted on: the audit outlives what it names."""

    field_order = ["resource", "person", "kind"]

    def __init__(self, workspace: str, data: Any = None, **options: Any) -> None:
        super().__init__(workspace, data, **options)
        for name in ("person", "agent", "target", "tool"):
            self.fields[name].widget.attrs |= {"list": f"{name}-choices", "autocomplete": "off"}
        kind = self.data.get("kind", "").lower()
        unlisted = [(kind, kind)] if kind and kind not in audit_kinds.BY_KEY else []
        choices = [("", _("Any")), *unlisted, *audit_kinds.choices()]
        self.fields["kind"].widget = forms.Select(choices=choices)

    def show(self, asked: dict[str, Any]) -> None:
        """The address holds a person's id, and the field their name."""
        person = asked.get("person", "")
        self.data = {**asked, "person": self._people.get(person, person)}

    @cached_property
    def suggestions(self) -> dict[str, list[str]]:
        book, here = rulebook.current(self.workspace), {"workspace": self.workspace}
        earlier_targets = TargetState.objects.filter(**here).values_list("name", flat=True)
        return {
            "person": sorted(self._people.values()),
            "agent": sorted(Agent.objects.filter(**here).values_list("name", flat=True)),
            "target": sorted({*book.targets, *earlier_targets}),
            "tool": sorted(book.tools),
        }

    @cached_property
    def _people(self) -> dict[str, str]:
        members = Membership.objects.filter(workspace=self.workspace)
        people = dict(members.values_list("user", "user__username"))
        erased = names.erased(self.workspace, people)
        return {user: name for user, name in people.items() if user not in erased}
