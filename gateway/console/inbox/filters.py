"""Search and filters, the same on every list."""

from collections.abc import Callable

from django import forms
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from approvals import ids
from approvals.models import Operation
from approvals.states import Status
from gateway.config.fields import CLASSES
from gateway.identity.callers import Caller
from gateway.operations.reports import review
from gateway.operations.reports.date_fields import DayField, end_of, start_of

_ANY = [("", _("Any"))]
_COLUMNS = {
    "status": "status",
    "klass": "klass",
    "target": "target",
    "tool": "tool",
    "operator": "operator__username",
    "agent": "agent",
}


class Filters(forms.Form):
    q = forms.CharField(required=False, max_length=200)
    status = forms.ChoiceField(label=_("Status"), required=False, choices=[*_ANY, *Status.choices])
    klass = forms.ChoiceField(
        label=_("Class"), required=False, choices=[*_ANY, *((name, name) for name in CLASSES)]
    )
    target = forms.CharField(label=_("Target"), required=False, max_length=64)
    tool = forms.CharField(label=_("Tool"), required=False, max_length=256)
    operator = forms.CharField(label=_("Operator"), required=False, max_length=150)
    agent = forms.CharField(label=_("Agent"), required=False, max_length=64)
    since = DayField(_("From"), required=False)
    until = DayField(_("To"), required=False)

    @property
    def narrowed(self) -> bool:
        return any(name != "q" for name in self.changed_data)

    def narrow(self, operations: QuerySet[Operation]) -> QuerySet[Operation]:
        if not self.is_valid():
            return operations.none()
        asked = self.cleaned_data
        wanted = {column: asked[name] for name, column in _COLUMNS.items() if asked[name]}
        if asked["since"]:
            wanted["created_at__gte"] = start_of(asked["since"])
        if asked["until"]:
            wanted["created_at__lt"] = end_of(asked["until"])
        if ids.is_operation(asked["q"]):
            wanted["pk"] = asked["q"]
        return operations.filter(**wanted)

    def search(self, caller: Caller) -> Callable[[Operation], bool] | None:
        """It looks only at what the person is shown, so it cannot be used to guess at the rest."""
        asked = self.cleaned_data["q"] if self.is_valid() else ""
        if not asked or ids.is_operation(asked):
            return None
        words = asked.casefold().split()

        def matches(operation: Operation) -> bool:
            card = operation.payload.readable("card") or {}
            names = operation.target, operation.tool, operation.agent, operation.operator.username
            said = review.summary(caller, operation), card.get("agent_reason") or ""
            text = " ".join([*names, *said, *card.get("resources", [])]).casefold()
            return all(word in text for word in words)

        return matches
