"""Search and filters, the same on every list."""

from django import forms
from django.db.models import Q, QuerySet
from django.utils.translation import gettext_lazy as _

from approvals import ids, undos
from approvals.models import Operation
from approvals.states import Status
from gateway.catalog import rulebook
from gateway.config.fields import CLASSES
from gateway.identity.callers import Caller
from gateway.operations.reports import names
from gateway.operations.reports.date_fields import DayField, end_of, start_of

from .search import Search

_ANY = [("", _("Any"))]
# Only a step is `planned`, and lists show its plan.
_LISTED = [choice for choice in Status.choices if choice[0] != Status.PLANNED]
_COLUMNS = {"klass": "klass", "target": "target__iexact", "agent": "agent__iexact"}
_RESENDING = Q(status=Status.QUEUED, maybe_sent=True)


class Filters(forms.Form):
    q = forms.CharField(required=False, max_length=200)
    status = forms.ChoiceField(
        label=_("Status"), required=False, choices=[*_ANY, *_LISTED, ("undone", _("Undone"))]
    )
    klass = forms.ChoiceField(
        label=_("Class"),
        required=False,
        choices=[*_ANY, *((name, _(name.capitalize())) for name in CLASSES)],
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

    def narrow(self, operations: QuerySet[Operation], workspace: str = "") -> QuerySet[Operation]:
        """With the workspace, published names count too, and any case of letters beyond ASCII."""
        if not self.is_valid():
            return operations.none()
        asked = self.cleaned_data
        wanted = {column: asked[name] for name, column in _COLUMNS.items() if asked[name]}
        if asked["since"]:
            wanted["created_at__gte"] = start_of(asked["since"])
        if asked["until"]:
            wanted["created_at__lt"] = end_of(asked["until"])
        if ids.is_operation(asked["q"].lower()):
            wanted["pk"] = asked["q"].lower()
        if status := asked["status"]:
            operations = operations.filter(_shown_as(status))
        return operations.filter(
            _asked_by(workspace, asked["operator"]), _calling(workspace, asked["tool"]), **wanted
        )

    def search(self, caller: Caller) -> Search | None:
        asked = self.cleaned_data["q"] if self.is_valid() else ""
        return Search(caller, asked) if asked and not ids.is_operation(asked.lower()) else None


def _shown_as(badge: str) -> Q:
    """A row's badge is not always its stored status."""
    match badge:
        case Status.QUEUED:
            return Q(status=badge, maybe_sent=False)
        case Status.EXECUTING:
            return Q(status=badge) | _RESENDING
        case Status.VERIFIED | Status.UNVERIFIED:
            return Q(~undos.is_undone(), status=badge)
        case "undone":
            return Q(undos.is_undone())
    return Q(status=badge)


def _asked_by(workspace: str, typed: str) -> Q:
    if not typed:
        return Q()
    if not workspace:
        return Q(operator__username__iexact=typed)
    return Q(operator__in=names.people_called(workspace, typed))


def _calling(workspace: str, typed: str) -> Q:
    if not typed:
        return Q()
    meant = names.tools_called(rulebook.current(workspace), typed) if workspace else []
    aliases = (Q(target__iexact=target, tool__iexact=tool) for target, tool in meant)
    return Q(Q(tool__iexact=typed), *aliases, _connector=Q.OR)
