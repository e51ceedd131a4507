from typing import Any

from allauth.account import forms as account
from allauth.mfa.base import forms as mfa
from allauth.mfa.webauthn.forms import AddWebAuthnForm, LoginWebAuthnForm
from django import forms
from django.contrib.auth.password_validation import validate_password
from django.contrib.auth.validators import ASCIIUsernameValidator
from django.db import DataError
from django.utils.translation import gettext_lazy as _

from gateway.identity.models import User

NAME = {"autocomplete": "username", "autocapitalize": "none", "spellcheck": "false"}


class Tidy(forms.Form):
    """Drops placeholders that repeat the label, and brings up the right keyboard on a phone."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name, field in self.fields.items():
            field.widget.attrs.pop("placeholder", None)
            field.widget.attrs |= {"login": NAME, "code": {"inputmode": "numeric"}}.get(name, {})
            if len(self.fields) == 1:
                field.widget.attrs["autofocus"] = True


class SignIn(Tidy, account.LoginForm):  # type: ignore[misc]
    pass


class ConfirmPassword(Tidy, account.ReauthenticateForm):  # type: ignore[misc]
    pass


class ChangePassword(Tidy, account.ChangePasswordForm):  # type: ignore[misc]
    pass


class Code(Tidy, mfa.AuthenticateForm):  # type: ignore[misc]
    pass


class ConfirmCode(Tidy, mfa.ReauthenticateForm):  # type: ignore[misc]
    pass


class Passkey(LoginWebAuthnForm):  # type: ignore[misc]
    def clean_credential(self) -> Any:
        try:
            return super().clean_credential()
        except DataError:  # PostgreSQL, on a NUL in the user's id
            raise forms.ValidationError(_("That passkey is not known here.")) from None


class NewPasskey(AddWebAuthnForm):  # type: ignore[misc]
    def clean(self) -> Any:
        try:
            return super().clean()
        except (LookupError, AttributeError):  # fido2, on a credential that lacks a part
            raise forms.ValidationError(_("That is not a passkey. Try again.")) from None


class NewAccount(forms.Form):
    # ASCII, so that nobody can pick a name that only looks like a colleague's.
    login = forms.CharField(
        label=_("Username"),
        max_length=64,
        validators=[ASCIIUsernameValidator()],
        widget=forms.TextInput(NAME),
    )
    email = forms.EmailField(
        label=_("E-mail address"),
        help_text=_("Optional. Notifications go here."),
        required=False,
        max_length=254,
    )
    password = forms.CharField(
        label=_("Password"),
        help_text=_("At least 12 characters."),
        strip=False,
        max_length=1000,
        validators=[validate_password],
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )

    def user(self) -> User:
        """Not yet saved."""
        user = User(username=self.cleaned_data["login"], email=self.cleaned_data["email"].lower())
        user.set_password(self.cleaned_data["password"])
        return user


class Email(forms.Form):
    email = forms.EmailField(label=_("E-mail address"), max_length=254, required=False)
