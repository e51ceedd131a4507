"""A channel's settings as a form. A secret goes in, and is never shown."""

from collections.abc import Callable
from datetime import timedelta
from ipaddress import ip_network
from typing import Any

from django import forms
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _
from pydantic import ValidationError

from gateway.config.document import Document
from gateway.config.fields import SecretRef, check_name, check_url, parse_duration
from gateway.config.notifications import Channel
from gateway.console.admin import amending
from gateway.console.admin.forms import AS_TYPED

KINDS = {"email": _("E-mail"), "slack": _("Slack"), "webhook": _("Webhook")}
EVENTS = {
    "request": _("A request waits"),
    "reminder": _("A reminder is due"),
    "outcome": _("A request has ended"),
    "mismatch": _("The read-back differs"),
    "unknown": _("An outcome is unknown"),
    "suspended": _("A target is suspended"),
}
ALLOW = _("Private addresses that it may use")
# The fields that are saved together under `oauth`.
OAUTH = ["token_url", "client_id", "client_secret", "scopes"]
_FIELDS = {
    "email": ["host", "port", "security", "sender", "username", "password", *OAUTH],
    "slack": ["secret_url"],
    "webhook": ["url", "secret_url", "signing_key"],
}
_COMMON = ["allow", "events", "operations", "rules", "digest"]
# The fields that go to the vault, with the key under which the channel names each.
SECRETS = {
    "password": "password",
    "secret_url": "url",
    "signing_key": "signing_key",
    "client_secret": "client_secret",
}


def _checked_by(check: Callable[[str], object]) -> Callable[[str], None]:
    def validate(value: str) -> None:
        try:
            check(value)
        except ValueError as error:
            raise forms.ValidationError(f"{capfirst(str(error))}.") from None

    return validate


def _text(label: Any, help_text: Any = "", **options: Any) -> forms.CharField:
    options.setdefault("widget", forms.TextInput(AS_TYPED))
    return forms.CharField(label=label, help_text=help_text, max_length=2000, **options)


def _secret(label: Any, help_text: Any = "", **options: Any) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    return _text(label, help_text, required=False, widget=widget, **options)


class ChannelForm(forms.Form):
    name = _text(_("Name"), validators=[_checked_by(check_name)])
    host = _text(_("Mail server"), _("Its name or address, such as smtp.example.com."))
    port = forms.IntegerField(
        label=_("Port"),
        help_text=_("Optional: 587 for STARTTLS, 465 for TLS, else 25."),
        min_value=1,
        max_value=65535,
        required=False,
    )
    security = forms.ChoiceField(
        label=_("Encryption"),
        choices=[("starttls", "STARTTLS"), ("tls", "TLS"), ("none", _("None"))],
    )
    sender = _text(_("From"), _("Such as approvals@example.com."))
    username = _text(_("Username"), _("Optional. With OAuth, the mailbox."), required=False)
    password = _secret(_("Password"), strip=False)
    token_url = _text(
        _("OAuth: token endpoint"),
        _(
            "To sign in by OAuth, fill in this and the next three. For Microsoft 365: "
            "https://login.microsoftonline.com/TENANT/oauth2/v2.0/token"
        ),
        required=False,
        validators=[_checked_by(check_url)],
    )
    client_id = _text(_("OAuth: client id"), required=False)
    client_secret = _secret(_("OAuth: client secret"))
    scopes = _text(
        _("OAuth: scopes"),
        _("For Microsoft 365: https://outlook.office365.com/.default"),
        required=False,
    )
    url = _text(_("Address"), required=False, validators=[_checked_by(check_url)])
    secret_url = _secret(
        _("Secret address"),
        _("Instead, for an address that holds a credential."),
        validators=[_checked_by(check_url)],
    )
    signing_key = _secret(_("Signing key"), _("Plain text, or whsec_ and base64."))
    allow = _text(
        ALLOW,
        _("Only public addresses are reached otherwise. For example: 10.0.4.7/32"),
        required=False,
    )
    events = forms.MultipleChoiceField(
        label=_("Send a message when"),
        choices=list(EVENTS.items()),
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": _("Tick at least one.")},
    )
    operations = forms.ChoiceField(
        label=_("About"),
        choices=[
            ("all", _("Every request that waits for a person, and those of the ticked rules")),
            ("routed", _("Only requests that match the ticked rules")),
        ],
        widget=forms.RadioSelect,
    )
    rules = forms.MultipleChoiceField(
        label=_("Rules"), widget=forms.CheckboxSelectMultiple, required=False
    )
    digest = _text(
        _("Gather messages for"),
        _("Optional, such as 5m or 0. The first goes at once, and what follows goes as one."),
        required=False,
        validators=[_checked_by(parse_duration)],
    )

    def __init__(self, data: Any, document: Document, kind: str, name: str = "") -> None:
        """`name` is that of the channel to change, if any."""
        self.document, self.kind, self.channel = document, kind, document.notifications.get(name)
        new = {"name": kind, "security": "starttls", "events": [*EVENTS], "operations": "all"}
        super().__init__(data, initial=self._as_it_is(name) if self.channel else new)
        wanted = [*([] if self.channel else ["name"]), *_FIELDS[kind], *_COMMON]
        self.fields = {key: self.fields[key] for key in wanted}
        amending.set_choices(self, "rules", [(rule.name, rule.name) for rule in document.rules])
        if not document.rules:
            del self.fields["rules"]
            choices = [("all", _("Every request that waits for a person")), ("routed", _("None"))]
            amending.set_choices(self, "operations", choices)
        if kind == "slack":
            self.fields["secret_url"].label = _("Address of the incoming webhook")
            self.fields["secret_url"].help_text = ""
        for key in SECRETS.keys() & self.fields.keys():
            note = (
                _("Leave it empty to keep it.") if self.kept(key) else _("It is stored encrypted.")
            )
            self.fields[key].help_text = f"{self.fields[key].help_text} {note}".strip()

    def kept(self, field: str) -> SecretRef | None:
        """The secret that the channel has for this field."""
        holder = self.channel and self.channel.oauth if field in OAUTH else self.channel
        value = getattr(holder, SECRETS[field], None)
        return value if isinstance(value, SecretRef) else None

    def typed_secrets(self) -> dict[str, str]:
        """By field."""
        return {key: self.cleaned_data[key] for key in SECRETS if self.cleaned_data.get(key)}

    def settings(self, secret_names: dict[str, str]) -> dict[str, Any]:
        """By the configuration's keys; None where one is left out. The names are by field."""
        given = {key: self.cleaned_data.get(key) or None for key in self.fields}
        found = {key: given[key] for key in given if key not in ("name", "rules", *SECRETS)}
        if self.kind == "email":
            found["from"] = found.pop("sender")
        allowed = found.pop("allow")
        found["network"] = allowed and {"allow": allowed}
        for field in (field for field in SECRETS if field in self.fields):
            kept = self.kept(field)
            name = secret_names.get(field) or (kept and kept.secret)
            found[SECRETS[field]] = found.get(SECRETS[field]) or (name and {"secret": name})
        if self.kind == "email":
            found["oauth"] = self._oauth({key: found.pop(key) for key in OAUTH})
            if found["oauth"] or not found["username"]:
                found["password"] = None
        return {"kind": self.kind, **found}

    def _oauth(self, given: dict[str, Any]) -> dict[str, Any] | None:
        """Keys that only a file can set, such as `send`, are kept."""
        if not given["token_url"]:
            return None
        before = self.channel and self.channel.oauth
        kept = before.model_dump(mode="json", exclude_defaults=True) if before else {}
        grant = {**kept, **given, "scopes": (given["scopes"] or "").split()}
        return {key: value for key, value in grant.items() if value}

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if name in self.document.notifications:
            raise forms.ValidationError(_("A channel has this name already."))
        return name

    def clean_allow(self) -> list[str]:
        ranges: list[str] = self.cleaned_data["allow"].replace(",", " ").split()
        for each in ranges:
            _checked_by(ip_network)(each)
        return ranges

    def clean(self) -> None:
        if self.errors:
            return
        given = self.cleaned_data
        has = {key for key in self.fields if given[key] or (key in SECRETS and self.kept(key))}
        if fault := self._oauth_fault(has):
            self.add_error(*fault)
        elif given.get("password") and not given["password"].strip():
            self.add_error("password", _("This is blank."))
        elif given.get("password") and "username" not in has:
            self.add_error("username", _("A password needs a username."))
        elif "username" in has and not has & {"password", "token_url"}:
            self.add_error("password", _("A username needs a password, or OAuth."))
        elif "username" in has and given["security"] == "none":
            self.add_error("security", _("A password is not sent unencrypted."))
        elif given.get("url") and given["secret_url"]:
            self.add_error("url", _("Give one of the two addresses."))
        elif self.kind != "email" and not has & {"url", "secret_url"}:
            self.add_error(_FIELDS[self.kind][0], _("An address is required."))
        elif self.kind == "webhook" and "signing_key" not in has:
            self.add_error("signing_key", _("This field is required."))
        elif given["digest"] and parse_duration(given["digest"]) > timedelta(hours=12):
            self.add_error("digest", _("At most 12h."))
        else:
            self._check_as_a_whole()

    def _oauth_fault(self, has: set[str]) -> tuple[str, str] | None:
        """A field, and what is wrong with it. An empty token endpoint turns OAuth off."""
        given = self.cleaned_data
        if "token_url" not in has:
            begun = given.get("client_secret") or (
                "client_id" in has and "client_id" in self.changed_data
            )
            return ("token_url", str(_("OAuth needs this."))) if begun else None
        if missing := [key for key in ("username", "client_id", "client_secret") if key not in has]:
            return missing[0], str(_("OAuth needs this."))
        if given["password"]:
            return "password", str(_("Give a password or OAuth, not both."))
        if given["security"] == "none":
            return "security", str(_("A token is not sent unencrypted."))
        return None

    def _check_as_a_whole(self) -> None:
        settings = self.settings(dict.fromkeys(self.typed_secrets(), "typed"))
        try:
            Channel.model_validate({key: value for key, value in settings.items() if value})
        except ValidationError as invalid:
            for error in invalid.errors():
                fields = {"host": "host", "from": "sender", "oauth": "token_url"}
                field = fields.get(str(next(iter(error["loc"]), "")))
                said = error["msg"].removeprefix("Value error, ").replace("under `port`", "below")
                self.add_error(field, f"{capfirst(said)}.")

    def _as_it_is(self, name: str) -> dict[str, Any]:
        channel = self.document.notifications[name]
        grant = channel.oauth
        return {
            "token_url": grant.token_url if grant else "",
            "client_id": grant.client_id if grant else "",
            "scopes": " ".join(grant.scopes) if grant else "",
            **channel.model_dump(
                include={"host", "port", "security", "sender", "username", "events"}
            ),
            "url": channel.url if isinstance(channel.url, str) else "",
            "allow": " ".join(map(str, channel.network.allow)),
            "operations": "all" if channel.takes_all else "routed",
            "rules": [rule.name for rule in self.document.rules if name in rule.notify],
            "digest": "" if channel.digest is None else _duration(channel.digest),
        }


def _duration(period: timedelta) -> str:
    seconds = period.total_seconds()
    return f"{seconds / 60:g}m" if seconds and not seconds % 60 else f"{seconds:g}s"
