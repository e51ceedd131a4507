"""What an operator lets a client ask for: the same choice at consent and under My agents."""

from collections.abc import Collection
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from gateway.config.fields import CLASSES

MEANINGS = {
    "read": _("Look things up."),
    "write": _("Prepare and change things."),
    "operate": _("Spend, send and publish."),
    "destructive": _("Make changes that are hard to reverse. Needs write too."),
}
CHANGES = [name for name in CLASSES if name != "read"]


class ChoiceForm(forms.Form):
    """Once valid, `classes` holds the outcome."""

    access = forms.ChoiceField(choices=[("read", "read"), ("changes", "changes")], required=False)
    changes = forms.MultipleChoiceField(
        choices=[(name, name) for name in CHANGES], initial=["write", "operate"], required=False
    )
    # No page sends this. A script may name the classes outright.
    classes = forms.MultipleChoiceField(choices=[(name, name) for name in CLASSES], required=False)

    @property
    def kinds_of_change(self) -> list[tuple[str, Any]]:
        return [(name, MEANINGS[name]) for name in CHANGES]

    def clean_classes(self) -> list[str]:
        given = self.cleaned_data
        classes: list[str] = given["classes"] or self._chosen()
        if "destructive" in classes and "write" not in classes:
            raise forms.ValidationError(_("Destructive needs write too."))
        return [name for name in CLASSES if name in classes]

    def _chosen(self) -> list[str]:
        access, changes = self.cleaned_data.get("access"), self.cleaned_data.get("changes")
        if not access:
            raise forms.ValidationError(_("Choose whether it only reads, or may ask for changes."))
        if access == "read":
            return ["read"]
        if not changes:
            raise forms.ValidationError(_("Tick at least one kind of change."))
        return ["read", *changes]


def initial(given: Collection[str], wanted: Collection[str] = ()) -> dict[str, Any]:
    """The form as it stands for what was given before. Nothing new is chosen for the person."""
    if changes := [name for name in CHANGES if name in given]:
        return {"access": "changes", "changes": changes}
    # A reader that comes back for more would only fail again if one click kept it a reader.
    return {"access": "read"} if given and not set(wanted) & set(CHANGES) else {}
