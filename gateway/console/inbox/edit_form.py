"""An operation's arguments as form fields, and the fields as arguments again."""

import copy
import json
from functools import reduce
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext as _

from approvals.places import Place, leaves
from approvals.preview import invisible, values
from approvals.types import Json

# Beyond this, an object is edited as one JSON text. Django refuses a form of over 1,000 fields.
MOST_FIELDS = 400


class ValueField(forms.CharField):
    """Cleans to the original itself when it was not touched, whatever the browser did to it."""

    def __init__(self, original: Any, label: str) -> None:
        self.original = original
        text = original if isinstance(original, str) else values.indented(original)
        widget: forms.Widget = forms.TextInput({"autocapitalize": "off"})
        if isinstance(original, bool):
            widget = forms.Select(choices=[("true", "true"), ("false", "false")])
        elif "\n" in text or "\r" in text or len(text) > 60:
            rows = min(20, text.count("\n") + len(text) // 200 + 3)
            widget = forms.Textarea({"rows": rows, "class": "mono", "spellcheck": "false"})
        self.text = _unix(text)
        super().__init__(label=label, initial=text, widget=widget, required=False, strip=False)

    def clean(self, value: Any) -> Any:
        if value is None or (text := _unix(super().clean(value))) == self.text:
            return self.original
        if isinstance(self.original, str):
            windows = 0 < self.original.count("\r\n") == self.original.count("\n")
            return text.replace("\n", "\r\n") if windows else text
        try:
            return json.loads(text)
        except (ValueError, RecursionError) as error:
            if type(self.original) in (int, float):
                raise forms.ValidationError(_("Enter a number, such as 1250.")) from None
            raise forms.ValidationError(_("This is not JSON: %(why)s") % {"why": error}) from None


class EditForm(forms.Form):
    def __init__(
        self, data: QueryDict | None, asked: Json, *, editable: list[str], guarded: bool
    ) -> None:
        """`guarded`: a change outside `editable` costs the editor their vote."""
        super().__init__(data)
        self.asked = asked
        places = list(leaves(asked))
        if len(places) > MOST_FIELDS:
            places = [((name,), asked[name]) for name in list(asked)[:MOST_FIELDS]]
        self.places: dict[str, Place] = {}
        for number, (place, value) in enumerate(places):
            field = ValueField(value, invisible.spelled_out(reduce(values.within, place, "")))
            notes = []
            if guarded and not any(".".join([*place, ""]).startswith(f"{e}.") for e in editable):
                notes.append(_("If you change this, someone else must approve."))
            if hidden := invisible.labels(field.text):
                names = ", ".join(sorted(hidden.values())[:10])
                notes.append(_("It holds invisible characters: %(names)s.") % {"names": names})
            field.help_text = " ".join(notes)
            self.fields[f"value{number}"], self.places[f"value{number}"] = field, place
        self.fields["remove"] = forms.MultipleChoiceField(
            label=_("Arguments to leave out"),
            choices=[(name, invisible.spelled_out(name)) for name in list(asked)[:MOST_FIELDS]],
            widget=forms.CheckboxSelectMultiple,
            required=False,
        )

    def changes(self) -> Json:
        edited = copy.deepcopy(self.asked)
        for name, (*parents, last) in self.places.items():
            reduce(dict.__getitem__, parents, edited)[last] = self.cleaned_data[name]
        return {
            name: value
            for name, value in edited.items()
            if not values.same(value, self.asked[name]) and name not in self.cleaned_data["remove"]
        }


def _unix(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
