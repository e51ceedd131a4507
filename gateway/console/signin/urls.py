"""Of django-allauth's routes, only these exist: no sign-up, and nothing that works by e-mail."""

from allauth.account import views as account
from allauth.mfa.base import views as mfa
from allauth.mfa.recovery_codes import views as codes
from allauth.mfa.totp import views as totp
from allauth.mfa.webauthn import views as passkeys
from django.urls import include, path
from django.views.generic import RedirectView

from gateway.console.passkey_changes import signed

from . import sso, views

security = RedirectView.as_view(pattern_name="mfa_index")

second_factors = [
    path("", views.Security.as_view(), name="mfa_index"),
    path("authenticate/", mfa.authenticate, name="mfa_authenticate"),
    path("reauthenticate/", mfa.reauthenticate, name="mfa_reauthenticate"),
    path("totp/activate/", totp.activate_totp, name="mfa_activate_totp"),
    path("totp/deactivate/", totp.deactivate_totp, name="mfa_deactivate_totp"),
    path("recovery-codes/", codes.view_recovery_codes, name="mfa_view_recovery_codes"),
    path(
        "recovery-codes/generate/",
        codes.generate_recovery_codes,
        name="mfa_generate_recovery_codes",
    ),
    path("webauthn/", security, name="mfa_list_webauthn"),
    path("webauthn/add/", signed(passkeys.add_webauthn), name="mfa_add_webauthn"),
    path("webauthn/login/", passkeys.login_webauthn, name="mfa_login_webauthn"),
    path(
        "webauthn/reauthenticate/",
        passkeys.reauthenticate_webauthn,
        name="mfa_reauthenticate_webauthn",
    ),
    path(
        "webauthn/keys/<int:pk>/remove/",
        signed(passkeys.remove_webauthn),
        name="mfa_remove_webauthn",
    ),
]

accounts = [
    path("login/", account.login, name="account_login"),
    path("logout/", account.logout, name="account_logout"),
    path("reauthenticate/", account.reauthenticate, name="account_reauthenticate"),
    path("password/change/", account.password_change, name="account_change_password"),
    path("email/", views.email, name="email"),
    # Where allauth sends someone who has no password to change.
    path("password/set/", security, name="account_set_password"),
    path("recover/<uidb64>/<token>/", views.Recover.as_view(), name="recover"),
    path("invitation/<secret>/", views.invitation, name="invitation"),
    path("sso/", sso.start, name="sso_start"),
    path("sso/confirm/", sso.confirm, name="sso_confirm"),
    path("sso/link/", sso.link, name="sso_link"),
    path("sso/join/", sso.join, name="sso_join"),
    path("sso/callback/", sso.callback, name="sso_callback"),
    path("2fa/", include(second_factors)),
]

urlpatterns = [path("accounts/", include(accounts))]
