"""Where Counterseal differs from django-allauth's defaults."""

import base64
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.authentication import get_authentication_records
from allauth.account.internal.flows.login import clear_authentication_records
from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.mfa.models import Authenticator
from allauth.mfa.utils import is_mfa_enabled
from django.conf import settings
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _

from gateway.identity.models import User
from gateway.oauth import account_events, company_accounts, sessions

SECRET_CONTEXT = "a second factor's secret"  # noqa: S105


class Accounts(DefaultAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def is_safe_url(self, url: str) -> bool:
        # The default trusts every port of every allowed host, and loopback is one.
        return url_has_allowed_host_and_scheme(url, {self.request.get_host()})

    def add_message(
        self, request: HttpRequest, level: int, template: str | None = None, *args: Any, **kw: Any
    ) -> None:
        if template != "account/messages/logged_in.txt":
            super().add_message(request, level, template, *args, **kw)

    def _get_login_attempts_cache_key(self, request: HttpRequest, **credentials: str) -> str:
        # The default includes the Host header, whose port a guesser can vary at will.
        return "name:" + credentials.get("username", "").upper().lower()

    def pre_authenticate(self, request: HttpRequest, **credentials: str) -> None:
        try:
            super().pre_authenticate(request, **credentials)
        except ValidationError:
            self.authentication_failed(request, **credentials)
            raise

    def authentication_failed(self, request: HttpRequest, **credentials: str) -> None:
        named = User.objects.filter(username__iexact=credentials.get("username", ""))
        account_events.failed(named.values_list("id", flat=True).first())

    def pre_login(self, request: HttpRequest, user: User, **kwargs: Any) -> HttpResponse | None:
        by_provider = get_authentication_records(request, user)[-1]["method"] == "sso"
        if user.is_active and (by_provider or not company_accounts.is_linked(user)):
            return None
        # A passkey must not let in someone whom the provider has shut out.
        clear_authentication_records(request)
        reason = _("This account signs in with %(provider)s.") % {
            "provider": settings.SIGNIN.oidc_name
        }
        messages.error(request, reason if user.is_active else _("This account is closed."))
        return redirect("account_login")

    def get_password_change_redirect_url(self, request: HttpRequest) -> str:
        return reverse("mfa_index")

    def is_reauthentication_required(self, **kwargs: Any) -> bool:
        return not sessions.authentication(self.request).recent

    def get_reauthentication_methods(self, user: User) -> list[dict[str, str]]:
        methods: list[dict[str, str]] = super().get_reauthentication_methods(user)
        if is_mfa_enabled(user):
            own = [method for method in methods if method["id"].startswith("mfa_")]
            # Someone with only a passkey should not be asked for a recovery code first.
            return own if is_mfa_enabled(user, ["totp"]) else own[::-1]
        if user.is_authenticated and company_accounts.is_linked(user):
            return [{"id": "sso", "description": "", "url": reverse("sso_confirm")}]
        return methods


class SecondFactors(DefaultMFAAdapter):  # type: ignore[misc]
    def _get_site_name(self) -> str:
        return "Counterseal"

    def generate_authenticator_name(self, user: User, type: str) -> str:
        others = Authenticator.objects.filter(user=user, type=type).count()
        return _("Passkey %(number)d") % {"number": others + 1}

    def encrypt(self, text: str) -> str:
        sealed = settings.KEYRING.seal(text.encode(), context=SECRET_CONTEXT)
        return base64.b64encode(sealed).decode()

    def decrypt(self, encrypted_text: str) -> str:
        sealed = base64.b64decode(encrypted_text)
        return str(settings.KEYRING.open(sealed, context=SECRET_CONTEXT).decode())
