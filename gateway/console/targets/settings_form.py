"""Where a target is and how it is reached, as a form and as keys of the configuration."""

from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.utils.translation import gettext_lazy as _

from gateway import packs
from gateway.config.fields import check_url, names_a_url, parse_duration
from gateway.config.secret_use import secret_references
from gateway.config.targets import Target
from gateway.operations.setup import yaml_edits
from gateway.packs import installed

_SCHEMES = {
    "bearer": _("A bearer token"),
    "header": _("A key in a header of its own"),
    "basic": _("A user name and password"),
    "client_credentials": _("An OAuth client id and secret"),
    "operator": _("Each operator's own account"),
    "workspace": _("One account that an admin connects"),
}
# The schemes that stand for `oauth`, by its `per`, and its keys that fields fill.
_PER = ("operator", "workspace")
_OAUTH = {
    "client_id": "account",
    "authorization_url": "authorization_url",
    "token_url": "token_url",
}
# For each scheme: its key that holds the secret, and its keys that other fields fill.
_KEYS: dict[str, tuple[str, dict[str, str]]] = {
    "header": ("value", {"name": "account"}),
    "basic": ("password", {"username": "account"}),
    "client_credentials": ("client_secret", {"client_id": "account", "token_url": "token_url"}),
}
_FOLDED = ("scheme", "account", "authorization_url", "token_url", "scopes")


def checked_timeout(text: str) -> str:
    try:
        parse_duration(text)
    except ValueError:
        raise forms.ValidationError(_("Write it like 30s or 2m.")) from None
    return text


def _pack_choices(*also: str) -> list[tuple[str, Any]]:
    names = sorted({*packs.names(), *installed.names(), *also})
    return [("", _("None")), *((name, name) for name in names)]


class TargetForm(forms.Form):
    name = forms.RegexField(
        r"^[A-Za-z0-9][A-Za-z0-9_-]{0,30}\Z",
        label=_("Name"),
        help_text=_("Agents see its tools as NAME_tool."),
        error_messages={"invalid": _("Use up to 31 letters, digits, - and _.")},
    )
    kind = forms.ChoiceField(
        label=_("Kind"), choices=[("mcp", _("MCP server")), ("http", _("HTTP API"))]
    )
    url = forms.CharField(label=_("Address"), max_length=2000, widget=forms.URLInput)
    openapi = forms.CharField(
        label=_("Address of its OpenAPI document"),
        help_text=_("For an HTTP API whose pack does not bring one."),
        required=False,
        max_length=2000,
        widget=forms.URLInput,
    )
    token = forms.CharField(
        label=_("Bearer token, key or password"),
        help_text=_(
            "Optional. It is stored encrypted, and never shown again. Leave it empty for a hosted "
            "server at which people sign in."
        ),
        required=False,
        max_length=16_000,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )
    scheme = forms.ChoiceField(
        label=_("The credential is"), required=False, choices=list(_SCHEMES.items())
    )
    account = forms.CharField(
        label=_("Header, user name or client id"), required=False, max_length=500
    )
    authorization_url = forms.CharField(
        label=_("OAuth authorization endpoint"),
        help_text=_("For connected accounts, where the target does not publish it."),
        required=False,
        max_length=2000,
        widget=forms.URLInput,
    )
    token_url = forms.CharField(
        label=_("OAuth token endpoint"), required=False, max_length=2000, widget=forms.URLInput
    )
    scopes = forms.CharField(label=_("OAuth scopes"), required=False, max_length=2000)
    allow = forms.CharField(
        label=_("Private addresses that it may use"),
        help_text=_("Only public addresses are reached otherwise. For example: 10.0.4.7/32"),
        required=False,
        max_length=2000,
    )
    pack = forms.ChoiceField(
        label=_("Pack"),
        help_text=_("Ready-made contracts for a well-known target."),
        required=False,
        choices=_pack_choices,
    )

    def clean_url(self) -> str:
        try:
            return check_url(self.cleaned_data["url"])
        except ValueError as error:
            raise forms.ValidationError(f"It {error}.") from None

    def clean(self) -> None:
        given = self.cleaned_data
        if given.get("kind") == "mcp" and given.get("openapi"):
            self.add_error("openapi", _("An MCP server has none. Is it an HTTP API?"))
        if given.get("kind") == "http" and not (given.get("openapi") or given.get("pack")):
            self.add_error("openapi", _("An HTTP API needs this, or a pack."))
        if given.get("openapi") and not names_a_url(given["openapi"]):
            self.add_error("openapi", _("Give an http:// or https:// address."))
        if given.get("scheme") in _KEYS:
            for field in _KEYS[given["scheme"]][1].values():
                if not given.get(field):
                    self.add_error(field, _("This kind of credential needs it."))
        elif given.get("scheme") in _PER:
            if not given.get("account") and (given.get("token") or given.get("token_url")):
                self.add_error("account", _("Give the id of the OAuth client."))
        elif given.get("account") and given.get("scheme") != "none":
            self.add_error("scheme", _("Choose what the header or name below belongs to."))
        self._require_token()
        # The page that offered this button could not carry the credential over.
        if self.data.get("anyway") == "with token" and given.get("token") == "":
            self.add_error("token", _("Enter it again: no page shows a secret."))

    def settings(self, secret: str) -> dict[str, Any]:
        given = self.cleaned_data
        settings = {key: given[key] for key in ("kind", "url", "openapi", "pack")}
        settings["network"] = self._allowed and {"allow": self._allowed}
        settings["auth"] = (given["token"] or given["scheme"] in _PER) and self._auth(secret)
        return {key: value for key, value in settings.items() if value}

    @property
    def insisted(self) -> bool:
        """Whether it was sent to be saved although the target does not work with it."""
        return "anyway" in self.data

    @property
    def folded(self) -> list[forms.BoundField]:
        """What a bearer token does without."""
        return [self[name] for name in _FOLDED if name in self.fields]

    @property
    def unfold(self) -> bool:
        return any(f.errors or f.value() not in (None, "", "bearer", "none") for f in self.folded)

    @property
    def _allowed(self) -> list[str]:
        return str(self.cleaned_data["allow"]).replace(",", " ").split()

    def _require_token(self) -> None:
        if self.cleaned_data.get("scheme") in _KEYS and not self.cleaned_data.get("token"):
            self.add_error("token", _("This kind of credential needs it."))

    def _auth(self, secret: str) -> dict[str, Any]:
        given = self.cleaned_data
        if (scheme := given["scheme"]) in _PER:
            oauth = {"per": scheme, **{key: given[field] for key, field in _OAUTH.items()}}
            oauth["client_secret"] = given["token"] and {"secret": secret}
            oauth["scopes"] = given["scopes"].split()
            return {"oauth": {key: value for key, value in oauth.items() if value}}
        if scheme not in _KEYS:
            return {"bearer": {"secret": secret}}
        holder, others = _KEYS[scheme]
        auth = {key: given[field] for key, field in others.items()} | {holder: {"secret": secret}}
        if scheme == "client_credentials" and given["scopes"]:
            auth["scopes"] = given["scopes"].split()
        return {scheme: auth}


class ChangeForm(TargetForm):
    """A stored credential is never sent anywhere new: for that it must be entered again."""

    tool_prefix = forms.RegexField(
        r"^[A-Za-z0-9_-]{0,32}\Z",
        label=_("Prefix"),
        help_text=_("Agents see it before each tool's name."),
        required=False,
        error_messages={"invalid": _("Use up to 32 letters, digits, - and _.")},
    )
    timeout = forms.CharField(label=_("Timeout"), help_text=_("For each call, such as 30s."))

    def __init__(self, data: Any, *, name: str, target: Target) -> None:
        self.target = target
        self.auth = target.auth.model_dump(mode="json", exclude_unset=True) if target.auth else {}
        super().__init__(data, initial=self._as_configured(name))
        unused = {"name", "kind"}
        if target.command:
            unused = set(self.fields) - {"tool_prefix", "timeout"}
        elif target.kind == "kubernetes":
            unused = set(self.fields) - {"tool_prefix", "timeout", "allow"}
        elif target.kind == "mcp" or (target.openapi and not names_a_url(target.openapi)):
            unused.add("openapi")
        if self.initial["scheme"] not in _SCHEMES:
            unused.update(("token", *_FOLDED))
        if not target.command and "token" not in unused:
            scheme = self.fields["scheme"]
            assert isinstance(scheme, forms.ChoiceField)
            scheme.choices = [*_SCHEMES.items(), ("none", _("Not needed"))]
            if target.auth:
                self.fields["token"].help_text = _("Leave it empty to keep the stored one.")
        if isinstance(target.pack, packs.Applied) and target.pack.from_file:
            unused.add("pack")
        elif target.pack:
            # One that is missing must stay chosen, or saving would remove it.
            pack = self.fields["pack"]
            assert isinstance(pack, forms.ChoiceField)
            pack.choices = _pack_choices(str(target.pack))
        for field in unused:
            del self.fields[field]

    def clean_timeout(self) -> str:
        return checked_timeout(self.cleaned_data["timeout"])

    @property
    def stored_secret(self) -> str | None:
        """The name under which a new value would simply replace the old."""
        if self._goes_elsewhere:
            return None
        return next((name for _path, name in secret_references(self.target.auth)), None)

    def changes(self, name: str, secret: str) -> yaml_edits.Changes:
        """Only what was changed, so that the rest keeps its spelling and its hash."""
        given, changed = self.cleaned_data, self.changed_data
        found: dict[str, Any] = {
            k: given[k] or yaml_edits.REMOVE for k in ("url", "openapi", "pack") if k in changed
        }
        for key, field in (("prefix", "tool_prefix"), ("timeout", "timeout")):
            if field in changed:
                found[key] = given[field]
        if "allow" in changed:
            found["network"] = {"allow": self._allowed} if self._allowed else yaml_edits.REMOVE
        new_secret = given.get("token") and secret != self.stored_secret
        if given.get("scheme") in _PER:
            if new_secret or self._goes_elsewhere:
                shown = {*_OAUTH, "scopes", "client_secret"}
                kept = {k: v for k, v in (self.auth.get("oauth") or {}).items() if k not in shown}
                found["auth"] = {"oauth": kept | self._auth(secret)["oauth"]}
        elif new_secret:
            # Keys that the form does not show, such as a header's prefix, stay.
            [(scheme, written)] = self._auth(secret).items()
            kept = {k: v for k, v in (self.auth.get(scheme) or {}).items() if k != "scopes"}
            found["auth"] = {scheme: kept | written}
        elif given.get("scheme") == "none" and self.auth:
            found["auth"] = yaml_edits.REMOVE
        return {("targets", name, key): value for key, value in found.items()}

    @property
    def _needs_no_secret(self) -> bool:
        given, stored = self.cleaned_data, (self.auth.get("oauth") or {}).get("client_secret")
        public_client = given.get("scheme") in _PER and not (given.get("account") and stored)
        return given.get("scheme") == "none" or public_client

    @property
    def _moves(self) -> bool:
        hosts = (urlsplit(url or "")[:2] for url in (self.target.url, self.cleaned_data.get("url")))
        return "url" in self.cleaned_data and len(set(hosts)) > 1

    @property
    def _goes_elsewhere(self) -> bool:
        return self._moves or any(name in self.changed_data for name in _FOLDED)

    def _require_token(self) -> None:
        given, target = self.cleaned_data, self.target
        others = [target.read_auth, target.headers, "token" not in self.fields and target.auth]
        if self._moves and any(any(secret_references(each)) for each in others):
            text = _(
                "It has credentials that this page cannot ask for. Move it under Configuration."
            )
            self.add_error("url", text)
        elif given.get("scheme") == "none" and given.get("token"):
            self.add_error("scheme", _("Choose what the credential above is."))
        elif "token" not in given or given["token"] or self._needs_no_secret:
            return
        elif not self.auth:
            super()._require_token()
        elif self._goes_elsewhere:
            self.add_error("token", _("Enter it again: the stored one is not sent anywhere new."))

    def _as_configured(self, name: str) -> dict[str, Any]:
        target = self.target
        scheme = next((key for key, value in self.auth.items() if value), "bearer")
        written = self.auth.get(scheme, {})
        return {
            **target.model_dump(include={"url", "openapi"}),
            "pack": str(target.pack or ""),
            **{field: written[key] for key, field in _KEYS.get(scheme, ("", {}))[1].items()},
            **({f: written.get(key) for key, f in _OAUTH.items()} if scheme == "oauth" else {}),
            "scheme": written["per"] if scheme == "oauth" else scheme,
            "scopes": " ".join(written.get("scopes", ())),
            "allow": " ".join(map(str, target.network.allow)),
            "tool_prefix": target.prefix_for(name),
            "timeout": f"{target.timeout.total_seconds():g}s",
        }
