import io
from collections.abc import Sequence
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _
from ruamel.yaml import YAML

from gateway.catalog.tools import Tool
from gateway.config import safeyaml, text
from gateway.console.admin.amending import set_choices
from gateway.identity import callers

_CLASSES = [
    ("read", _("Read")),
    ("write", _("Write")),
    ("operate", _("Operate")),
    ("destructive", _("Destructive (needs Write too)")),
]


class MappingField(forms.CharField):
    """YAML, and so JSON too."""

    def __init__(self, label: Any, help_text: Any = "", *, rows: int = 3) -> None:
        attributes = {"rows": rows, "class": "mono", "spellcheck": "false", "autocapitalize": "off"}
        widget = forms.Textarea(attributes)
        super().__init__(
            label=label, help_text=help_text, required=False, max_length=50_000, widget=widget
        )

    def clean(self, value: Any) -> Any:
        written = super().clean(value).replace("\r\n", "\n")
        if written.startswith("${{"):  # YAML would take a `: ` inside it for its own
            return written
        try:
            found = safeyaml.load(written)
        except text.Unreadable as error:
            raise forms.ValidationError(str(error)) from None
        if found is None or isinstance(found, dict) or str(found).startswith("${{"):
            return found or {}
        raise forms.ValidationError(_("Write one `name: value` on each line."))

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        yaml, written = YAML(), io.StringIO()
        yaml.width = 4096
        yaml.dump(value, written)
        return written.getvalue() if value else ""


class GrantForm(forms.Form):
    to = forms.ChoiceField(label=_("To"))
    classes = forms.MultipleChoiceField(
        label=_("Classes"),
        choices=_CLASSES,
        initial=["read"],
        widget=forms.CheckboxSelectMultiple,
    )
    resources = forms.CharField(
        label=_("Resources"),
        help_text=_("One pattern a line. A tool that names no resource needs *."),
        initial="*",
        max_length=10_000,
        widget=forms.Textarea({"rows": 2, "class": "mono"}),
    )

    def __init__(self, data: Any = None, *, workspace: str, tables_of: Sequence[Tool] = ()) -> None:
        """`tables_of` are the target's tools whose resources it names itself."""
        super().__init__(data)
        if tables_of and tables_of[0].settings.kind == "kubernetes":
            self.fields["resources"].initial = "default/*"
            self.fields["resources"].help_text = _(
                "One pattern a line: shop/deployments/web, or shop/* for a namespace."
            )
        elif tables_of:
            used = {klass for tool in tables_of for klass in tool.classes} | {"write"}
            choices = [each for each in _CLASSES if each[0] in used]
            set_choices(self, "classes", choices)
            self.fields["resources"].initial = "public.*"
            self.fields["resources"].help_text = _(
                "One pattern a line, as schema.table: public.orders, or public.* for a schema."
            )
        members = list(callers.members(workspace))
        groups = sorted({f"group:{group}" for member in members for group in member.groups})
        operators = sorted(f"user:{m.user.username}" for m in members if "operator" in m.roles)
        field = self.fields["to"]
        assert isinstance(field, forms.ChoiceField)
        field.choices = [(name, name) for name in [*groups, *operators]]


class PairForm(forms.Form):
    example = MappingField(
        _("An example of the write's arguments"),
        _("Used only for the trial. Name a record that exists."),
    )
    args = MappingField(_("Arguments of the read"))
    state = MappingField(
        _("State"), _("What to keep of the answer. Leave it empty, and a trial suggests it.")
    )
    expect = MappingField(_("Expected after the write"), _("Without this it cannot be verified."))
    absent = forms.CharField(
        label=_("The resource does not exist when"),
        help_text=_('Optional. For example: result.is_error && result.text.contains("not found")'),
        required=False,
        max_length=2000,
    )
    suggested = forms.CharField(required=False, widget=forms.HiddenInput)


class ProbeForm(forms.Form):
    arguments = MappingField(_("Arguments of the probed tool"))
    observer = forms.ChoiceField(label=_("Read that would show a change"))
    observed_with = MappingField(_("Its arguments"))

    def __init__(self, data: Any, *, reads: list[str], initial: dict[str, Any]) -> None:
        super().__init__(data, initial=initial)
        field = self.fields["observer"]
        assert isinstance(field, forms.ChoiceField)
        field.choices = [(name, name) for name in reads]
