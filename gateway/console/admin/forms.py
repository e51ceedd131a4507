from datetime import timedelta
from typing import Any

from django import forms
from django.utils.crypto import salted_hmac
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext_lazy

from gateway.config.fields import check_name
from gateway.identity.models import ROLES, Membership
from gateway.oauth.consent import MEANINGS

MOST_GROUPS = 200
AS_TYPED = {"autocomplete": "off", "autocapitalize": "none", "spellcheck": "false"}
_ROLES = {
    "operator": _("connects agents that act for them"),
    "approver": _("decides operations"),
    "admin": _("manages people, targets and configuration"),
    "auditor": _("reads every operation and the audit"),
}


def _name(value: str) -> None:
    try:
        check_name(value[:80])
    except ValueError as error:
        raise forms.ValidationError(f"{error}.") from None


class Access(forms.Form):
    roles = forms.MultipleChoiceField(
        label=_("Roles"),
        choices=[(role, format_lazy("{}: {}", role, _ROLES[role])) for role in ROLES],
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )
    groups = forms.CharField(
        label=_("Groups"),
        help_text=_("Separated by spaces or commas. A new name makes a new group."),
        widget=forms.TextInput(AS_TYPED),
        required=False,
    )

    def clean_groups(self) -> list[str]:
        names: list[str] = self.cleaned_data["groups"].replace(",", " ").split()
        if len(names) > MOST_GROUPS:
            raise forms.ValidationError(_("At most %(n)s groups.") % {"n": MOST_GROUPS})
        for name in names:
            _name(name)
        return names


class Person(Access):
    email = forms.EmailField(
        label=_("E-mail address"),
        help_text=_("Where their notifications go."),
        max_length=254,
        required=False,
    )
    based_on = forms.CharField(widget=forms.HiddenInput({"data-basis": True}), required=False)

    def __init__(self, data: Any, member: Membership) -> None:
        now = {"roles": member.roles, "groups": " ".join(member.groups), "email": member.user.email}
        super().__init__(data, initial=now | {"based_on": self.version(member)})

    @staticmethod
    def version(member: Membership) -> str:
        shown = repr((member.roles, member.groups, member.user.email))
        return salted_hmac("person", shown, algorithm="sha256").hexdigest()

    @property
    def access(self) -> dict[str, list[str]]:
        return {key: self.cleaned_data[key] for key in ("roles", "groups")}


class NewToken(forms.Form):
    agent = forms.CharField(
        label=_("Agent"),
        help_text=_("The name that approvers see, and that grants can ask for."),
        validators=[_name],
        widget=forms.TextInput({**AS_TYPED, "placeholder": "nightly-report"}),
    )
    classes = forms.MultipleChoiceField(
        label=_("What it may ask for"),
        help_text=_("It never gets more than your own grants, and approvals still apply."),
        choices=[(name, format_lazy("{}: {}", name, text)) for name, text in MEANINGS.items()],
        widget=forms.CheckboxSelectMultiple,
        initial=["read"],
        error_messages={"required": _("Tick at least one class.")},
    )
    lifetime = forms.TypedChoiceField(
        label=_("Expires after"),
        choices=lambda: [
            (days, ngettext_lazy("%d day", "%d days") % days) for days in (1, 7, 30, 90, 365)
        ],
        coerce=lambda days: timedelta(days=int(days)),
        initial=30,
    )

    def clean_classes(self) -> list[str]:
        classes: list[str] = self.cleaned_data["classes"]
        if "destructive" in classes and "write" not in classes:
            raise forms.ValidationError(_("Destructive calls need write too."))
        return classes


class WriteOnly(forms.Textarea):
    def format_value(self, value: Any) -> None:
        return None


class NewSecret(forms.Form):
    name = forms.CharField(label=_("Name"), validators=[_name], widget=forms.TextInput(AS_TYPED))
    value = forms.CharField(
        label=_("Value"),
        help_text=_("It is never shown again. An existing secret of this name is replaced."),
        strip=False,
        widget=WriteOnly({**AS_TYPED, "data-secret": True, "rows": 3, "class": "mono"}),
    )

    def clean_value(self) -> str:
        # As `secret set` reads it. A browser sends every line break as CRLF.
        return str(self.cleaned_data["value"]).replace("\r\n", "\n").removesuffix("\n")


class Question(forms.Form):
    operator = forms.ChoiceField(label=_("Operator"))
    agent = forms.CharField(
        label=_("Agent"), validators=[_name], widget=forms.TextInput({**AS_TYPED, "list": "agents"})
    )
    resource = forms.CharField(
        label=_("Resource (optional)"),
        required=False,
        max_length=4096,
        widget=forms.TextInput(AS_TYPED),
    )

    def __init__(self, data: Any, operators: list[str]) -> None:
        super().__init__(data)
        field = self.fields["operator"]
        assert isinstance(field, forms.ChoiceField)
        field.choices = [(name, name) for name in operators]
