"""How a PostgreSQL database is reached, as a form and as keys of the configuration."""

import re
from ipaddress import ip_network
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from gateway.config.targets import Target
from gateway.connectors.connection_strings import Faults
from gateway.console.admin.grants import Patterns
from gateway.operations.setup import new_target, yaml_edits
from gateway.operations.upstream import remedies

from .settings_form import ChangeForm, TargetForm, checked_timeout

KIND = "postgresql"
SECRET_FIELDS = ("dsn", "read_dsn")
_MOST_ROWS = 1_000_000


class ConnectionString(forms.CharField):
    def __init__(self, label: Any, help_text: Any, *, required: bool) -> None:
        widget = forms.PasswordInput({"autocomplete": "new-password"})
        super().__init__(
            label=label, help_text=help_text, required=required, max_length=16_000, widget=widget
        )


class DatabaseForm(forms.Form):
    name = TargetForm.base_fields["name"]
    dsn = ConnectionString(
        _("Connection string"),
        _(
            "postgresql://USER:PASSWORD@HOST/DB, for a role that is not a superuser. "
            "It is stored encrypted, and never shown again."
        ),
        required=True,
    )
    read_dsn = ConnectionString(
        _("Connection string for reads"),
        _("Optional. For a role that can only read: agents' queries then run as that one."),
        required=False,
    )
    allow = TargetForm.base_fields["allow"]
    sensitive = Patterns(
        _("Sensitive columns"),
        _(
            "Optional. One a line: column, table.column or schema.table.column. They are masked "
            "where a change is shown. A query can still read them."
        ),
        required=False,
    )

    def clean_allow(self) -> list[str]:
        networks: list[str] = self.cleaned_data["allow"].replace(",", " ").split()
        try:
            for each in networks:
                ip_network(each)
        except ValueError:
            text = _("Write addresses or ranges, such as 10.0.4.7/32 or 10.0.4.0/24.")
            raise forms.ValidationError(text) from None
        return networks

    def secret_names(self, workspace: str) -> dict[str, str]:
        """By field, for each string that was entered."""
        return {key: self._secret_name(workspace, key) for key in self.entered}

    def values(self, names: dict[str, str]) -> dict[str, str]:
        return {name: self.cleaned_data[key] for key, name in names.items()}

    def settings(self, names: dict[str, str]) -> dict[str, Any]:
        given = self.cleaned_data
        settings = {
            "kind": KIND,
            **{key: {"secret": name} for key, name in names.items()},
            "network": given["allow"] and {"allow": given["allow"]},
            "sensitive": given["sensitive"],
        }
        return {key: value for key, value in settings.items() if value}

    @property
    def entered(self) -> list[str]:
        return [key for key in SECRET_FIELDS if self.data.get(key, "").strip()]

    def blame(self, faults: Faults) -> None:
        for key, error in faults.items():
            if key in self.entered:  # Its secret has no name yet that the admin would know.
                error = re.sub(r"^The secret \S+", "It", error)
            self.add_error(key, remedies.for_pages(error, in_its_form=True))

    def ask_again(self) -> None:
        """Or the next try would go without the string for reads, and nobody would notice."""
        for key in self.entered if self.errors else ():
            self.add_error(key, _("Enter it again: no page shows a secret."))

    def _secret_name(self, workspace: str, key: str) -> str:
        return new_target.free_secret_name(workspace, self._target_name, key.replace("_", "-"))

    @property
    def _target_name(self) -> str:
        return str(self.cleaned_data["name"])


class DatabaseChangeForm(DatabaseForm):
    """A connection string names its own host, so a stored one cannot be sent anywhere new."""

    field_order = ("dsn", "read_dsn", "without_read_dsn")

    without_read_dsn = forms.BooleanField(
        label=_("Stop using the connection string for reads"), required=False
    )
    max_rows = forms.IntegerField(
        label=_("Most rows that a call may change"),
        help_text=_("Cascades count. A call that would change more is refused."),
        min_value=1,
        max_value=_MOST_ROWS,
    )
    max_read_rows = forms.IntegerField(
        label=_("Most rows that a query gives"), min_value=1, max_value=_MOST_ROWS
    )
    tool_prefix = ChangeForm.base_fields["tool_prefix"]
    timeout = ChangeForm.base_fields["timeout"]

    def __init__(self, data: Any, *, name: str, target: Target) -> None:
        self._name, self.target = name, target
        configured = {
            **target.model_dump(include={"sensitive", "max_rows", "max_read_rows"}),
            "allow": " ".join(map(str, target.network.allow)),
            "tool_prefix": target.prefix_for(name),
            "timeout": f"{target.timeout.total_seconds():g}s",
        }
        super().__init__(data, initial=configured)
        del self.fields["name"]
        if not target.read_dsn:
            del self.fields["without_read_dsn"]
        for key in SECRET_FIELDS:
            if getattr(target, key):
                self.fields[key].required = False
                self.fields[key].help_text = _("Leave it empty to keep the stored one.")

    def clean_timeout(self) -> str:
        return checked_timeout(self.cleaned_data["timeout"])

    def clean(self) -> None:
        if self.cleaned_data.get("without_read_dsn") and "read_dsn" in self.entered:
            self.add_error("without_read_dsn", _("Either tick this, or enter a new one."))
        for key in self.meant:
            if key not in self.entered:
                self.add_error(key, _("Enter it again: no page shows a secret."))

    def changes(self, names: dict[str, str]) -> yaml_edits.Changes:
        """Only what was changed, so that the rest keeps its spelling and its hash."""
        given = self.cleaned_data
        written = {
            "allow": (
                "network",
                {"allow": given["allow"]} if given["allow"] else yaml_edits.REMOVE,
            ),
            "sensitive": ("sensitive", given["sensitive"] or yaml_edits.REMOVE),
            "without_read_dsn": ("read_dsn", yaml_edits.REMOVE),
            "tool_prefix": ("prefix", given["tool_prefix"]),
            **{key: (key, given[key]) for key in ("max_rows", "max_read_rows", "timeout")},
        }
        found = dict(written[field] for field in self.changed_data if field in written)
        found |= {key: {"secret": name} for key, name in names.items() if name != self._stored(key)}
        return {("targets", self._name, key): value for key, value in found.items()}

    @property
    def meant(self) -> list[str]:
        """Also the strings that the button for insisting names: its page could not hold them."""
        named = self.data.get("anyway", "").split()
        return [key for key in SECRET_FIELDS if key in named or key in self.entered]

    @property
    def insisted(self) -> bool:
        """Whether it was sent to be saved although the database does not work with it."""
        return "anyway" in self.data

    def _secret_name(self, workspace: str, key: str) -> str:
        stored = self._stored(key)
        if stored and not new_target.is_shared(workspace, stored):
            return stored
        return super()._secret_name(workspace, key)

    def _stored(self, key: str) -> str | None:
        reference = getattr(self.target, key)
        return str(reference.secret) if reference else None

    @property
    def _target_name(self) -> str:
        return self._name
