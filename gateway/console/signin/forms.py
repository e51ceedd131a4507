from typing import Any

from allauth.account.forms import LoginForm
from django import forms
from django.contrib.auth.password_validation import validate_password
from django.contrib.auth.validators import ASCIIUsernameValidator
from django.utils.translation import gettext_lazy as _

from gateway.identity.models import User

NAME = {"autocomplete": "username", "autocapitalize": "none", "spellcheck": "false"}


class SignIn(LoginForm):  # type: ignore[misc]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["login"].widget.attrs.update(NAME)
        for field in self.fields.values():
            field.widget.attrs.pop("placeholder", None)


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
