"""Storage, keys and installed apps."""

from typing import Any

import dj_database_url
from django.utils.functional import lazy

from gateway.vault.keyring import Keyring

from .environment import Environment, read
from .signin import SIGNIN_APPS

ENV = read(Environment)
DATA_DIR = ENV.data_dir
PUBLIC_URL = ENV.public_url
REDIS_URL = ENV.redis_url
OUTBOUND_PROXY = ENV.outbound_proxy.get_secret_value()
OUTBOUND_DIRECT = ENV.outbound_direct.lower().replace(",", " ").split()
LEASE_SECONDS = ENV.lease_seconds
WORKER_THREADS = ENV.worker_threads
SESSION_HOST = ENV.session_host
SESSION_PORTS = ENV.session_ports
CELERY_APP = "gateway.site.celery.app"

KEYRING = Keyring(ENV.keys_file or DATA_DIR / "keys.json")
SECRET_KEY = lazy(lambda: KEYRING.cookie_key, str)()
DEBUG = False

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "audit",
    "approvals",
    "gateway.vault",
    "gateway.identity",
    "gateway.catalog",
    "gateway.operations",
    "gateway.notifications",
    "gateway.oauth",
    "gateway.console",
    "gateway.site",
    *SIGNIN_APPS,
    "oauth2_provider",
    "django_htmx",
]


# Notice a server that is cut off. `gateway.site.apps` has the server notice a frozen process.
_POSTGRESQL = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 20_000,
}


def _database() -> dict[str, Any]:
    if ENV.database_url:
        database = dict(dj_database_url.parse(ENV.database_url))
        options = {**_POSTGRESQL, **database.get("OPTIONS", {})}  # type: ignore[dict-item]
        # The audit sends its lock and its insert together, which a bound statement cannot hold.
        return {**database, "OPTIONS": {**options, "server_side_binding": False}}
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": DATA_DIR / "counterseal.sqlite3",
        "OPTIONS": {
            # A deferred transaction that turns into a writer fails instead of waiting.
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
            "init_command": (
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON"
            ),
        },
    }


DATABASES = {"default": _database()}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
AUTH_USER_MODEL = "identity.User"

LANGUAGE_CODE = "en"
TIME_ZONE = "UTC"
USE_TZ = True
