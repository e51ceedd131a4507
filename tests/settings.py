"""The product's settings, on a throw-away data folder.

With COUNTERSEAL_TEST_DATABASE=postgresql, on a throw-away PostgreSQL as well.
"""

import atexit
import os
import shutil
import tempfile

# The suite must never reach a real installation that the shell happens to name.
for name in list(os.environ):
    if name.startswith("COUNTERSEAL_") and not name.startswith("COUNTERSEAL_TEST_"):
        del os.environ[name]

os.environ["COUNTERSEAL_DATA_DIR"] = tempfile.mkdtemp(prefix="counterseal-test-")
atexit.register(shutil.rmtree, os.environ["COUNTERSEAL_DATA_DIR"], ignore_errors=True)

_kind = os.environ.get("COUNTERSEAL_TEST_DATABASE") or "sqlite"
if _kind == "postgresql":
    from tests.support.servers import PostgreSQL

    _server = PostgreSQL().start()
    atexit.register(_server.close)
    os.environ["COUNTERSEAL_DATABASE_URL"] = _server.url("counterseal")
elif _kind != "sqlite":
    raise SystemExit(f"COUNTERSEAL_TEST_DATABASE is sqlite or postgresql, not {_kind!r}")

from gateway.site.settings import *  # noqa: F403
from gateway.site.settings import DATABASES, KEYRING

KEYRING.create()
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# The configured database itself, and for SQLite a file: other threads and processes share it.
DATABASES["default"]["TEST"] = {"NAME": DATABASES["default"]["NAME"]}
