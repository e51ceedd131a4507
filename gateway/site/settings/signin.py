"""How people sign in."""

SIGNIN_APPS = ["allauth", "allauth.account", "allauth.mfa"]
SIGNIN_MIDDLEWARE = ["allauth.account.middleware.AccountMiddleware"]
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
LOGIN_URL = "/accounts/login/"
LOGIN_REDIRECT_URL = "/"
RECENT_SIGN_IN_SECONDS = 600

ACCOUNT_ADAPTER = "gateway.console.signin.adapters.Accounts"
ACCOUNT_EMAIL_VERIFICATION = "none"
