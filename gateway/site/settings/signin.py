"""How people sign in."""

from typing import Annotated, Self
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured
from pydantic import AfterValidator, Field, SecretStr, field_validator, model_validator
from pydantic_settings import NoDecode

from gateway.oauth.group_map import Access, parse_group_map

from .environment import Variables, read


def _over_tls(url: str) -> str:
    parts = urlsplit(url)
    local = parts.scheme == "http" and parts.hostname in ("localhost", "127.0.0.1", "::1")
    if url and not local and not (parts.scheme == "https" and parts.hostname):
        raise ValueError("give an https:// address")
    return url


SecureURL = Annotated[str, AfterValidator(_over_tls)]


class SignIn(Variables):
    session_hours: int = Field(default=24, ge=1, le=720)
    recent_minutes: int = Field(default=10, ge=1, le=720)
    clock_skew_seconds: int = Field(default=60, ge=0, le=600)
    oidc_issuer: SecureURL = Field(default="", max_length=200)
    oidc_client_id: str = ""
    oidc_client_secret: SecretStr = SecretStr("")
    oidc_name: str = "single sign-on"
    oidc_scopes: str = "openid profile email"
    oidc_groups_claim: str = "groups"
    oidc_groups: Annotated[dict[str, list[Access]], NoDecode] = {}
    oidc_mfa_amr: str = "mfa"

    @field_validator("oidc_groups", mode="before")
    @classmethod
    def _group_map(cls, value: object) -> object:
        return parse_group_map(value) if isinstance(value, str) else value

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if any(name.startswith("oidc_") for name in self.model_fields_set):
            for name in ("oidc_issuer", "oidc_client_id"):
                if not getattr(self, name):
                    raise ImproperlyConfigured(f"Single sign-on needs COUNTERSEAL_{name.upper()}.")
        return self


SIGNIN = read(SignIn)

# The OIDC provider is not among the apps: console.signin.provider loads it when it is used.
SIGNIN_APPS = ["allauth", "allauth.account", "allauth.mfa", "allauth.socialaccount"]
SIGNIN_MIDDLEWARE = ["allauth.account.middleware.AccountMiddleware"]
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}", "OPTIONS": options}
    for name, options in [
        ("MinimumLengthValidator", {"min_length": 12}),
        ("CommonPasswordValidator", {}),
    ]
]
LOGIN_URL = ACCOUNT_LOGOUT_REDIRECT_URL = "/accounts/login/"
LOGIN_REDIRECT_URL = "/"
PASSWORD_RESET_TIMEOUT = 3600

SESSION_ENGINE = "gateway.oauth.session_store"
SESSION_COOKIE_AGE = SIGNIN.session_hours * 3600
RECENT_SIGN_IN_SECONDS = ACCOUNT_REAUTHENTICATION_TIMEOUT = SIGNIN.recent_minutes * 60

# Throttles are counted here, so that they hold across processes.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "oauth_cacheentry",
        # Past this Django drops live entries too. Expired ones go in oauth.tasks.
        "OPTIONS": {"MAX_ENTRIES": 1_000_000},
    }
}

ACCOUNT_ADAPTER = "gateway.console.signin.adapters.Accounts"
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_REAUTHENTICATION_METHODS = ["password", "mfa"]
_FORMS = "gateway.console.signin.forms"
ACCOUNT_FORMS = {
    "login": f"{_FORMS}.SignIn",
    "reauthenticate": f"{_FORMS}.ConfirmPassword",
    "change_password": f"{_FORMS}.ChangePassword",
}
# A whole office can share one address, so the limit that stops guessing is the one by name.
ACCOUNT_RATE_LIMITS = {
    "login": "120/m/ip",
    "login_failed": "30/m/ip,5/5m/key",
    "signup": "30/m/ip",
    "register_client": "30/m/ip,500/d/ip",
    "fetch_client": "20/m/user",
}

MFA_ADAPTER = "gateway.console.signin.adapters.SecondFactors"
MFA_FORMS = {
    "authenticate": f"{_FORMS}.Code",
    "reauthenticate": f"{_FORMS}.ConfirmCode",
    "add_webauthn": f"{_FORMS}.NewPasskey",
    "login_webauthn": f"{_FORMS}.Passkey",
}
MFA_SUPPORTED_TYPES = ["totp", "webauthn", "recovery_codes"]
MFA_PASSKEY_LOGIN_ENABLED = True
MFA_RATE_LIMITS = {"webauthn_login": "120/m/ip"}
MFA_TOTP_TOLERANCE = 1
