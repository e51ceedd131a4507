"""HTTP: hosts, middleware, templates, static files and the REST API."""

from pathlib import Path
from urllib.parse import urlsplit

from .base import ENV
from .signin import SIGNIN_MIDDLEWARE

_SITE = Path(__file__).resolve().parent.parent
_PUBLIC = urlsplit(ENV.public_url)
_TLS = _PUBLIC.scheme == "https"

ROOT_URLCONF = "gateway.site.urls"
ALLOWED_HOSTS = [
    f"[{_PUBLIC.hostname}]" if ":" in str(_PUBLIC.hostname) else str(_PUBLIC.hostname),
    "localhost",
    "127.0.0.1",
    "[::1]",
    *ENV.allowed_hosts.replace(",", " ").split(),
]
CSRF_TRUSTED_ORIGINS = [ENV.public_url]
CSRF_COOKIE_SECURE = SESSION_COOKIE_SECURE = SECURE_SSL_REDIRECT = _TLS
SECURE_REDIRECT_EXEMPT = [r"^(healthz|readyz|metrics)$"]
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if _TLS else 0
# The other names under the domain are not ours to commit to TLS.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
X_FRAME_OPTIONS = "DENY"
DATA_UPLOAD_MAX_MEMORY_SIZE = 4 * 1024 * 1024
# Pick operations posts a box for each of an API's operations, of which there may be 3,000.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 3100

MIDDLEWARE = [
    "gateway.site.access_log.note_route",
    "django.middleware.security.SecurityMiddleware",
    "servestatic.middleware.ServeStaticMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "gateway.console.repeats.middleware",
    "gateway.console.stamping.middleware",
    *SIGNIN_MIDDLEWARE,
]

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'none'"],
        "script-src": ["'self'"],
        "style-src": ["'self'"],
        "img-src": ["'self'", "data:"],
        "connect-src": ["'self'"],
        "manifest-src": ["'self'"],
        "worker-src": ["'self'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
        "base-uri": ["'none'"],
    }
}

# A wheel carries the templates inside this package; a checkout has them at its top.
_TEMPLATES = _SITE / "templates" if (_SITE / "templates").is_dir() else _SITE / "../../templates"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_TEMPLATES.resolve()],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

STATIC_URL = "/static/"
SERVESTATIC_USE_FINDERS = True
SERVESTATIC_USE_MANIFEST = False

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "gateway.api.authentication.AgentToken",
        "gateway.api.authentication.BrowserSession",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_PARSER_CLASSES": ["gateway.api.parsers.BoundedJSON"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "gateway.api.errors.handle",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Counterseal",
    "VERSION": "1",
    "SERVE_INCLUDE_SCHEMA": False,
    "COMPONENT_SPLIT_REQUEST": True,
    "POSTPROCESSING_HOOKS": [
        "drf_spectacular.hooks.postprocess_schema_enums",
        "gateway.api.shapes.close_requests",
    ],
}
