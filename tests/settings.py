"""The product's settings, on a throw-away data folder."""

import atexit
import os
import shutil
import tempfile

os.environ["COUNTERSEAL_DATA_DIR"] = tempfile.mkdtemp(prefix="counterseal-test-")
atexit.register(shutil.rmtree, os.environ["COUNTERSEAL_DATA_DIR"], ignore_errors=True)

from gateway.site.settings import *  # noqa: F403
from gateway.site.settings import DATA_DIR, DATABASES, KEYRING

KEYRING.create()
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
if "sqlite" in DATABASES["default"]["ENGINE"]:
    # A file, not memory: servers and workers in other threads share it.
    DATABASES["default"]["TEST"] = {"NAME": DATA_DIR / "counterseal.sqlite3"}
