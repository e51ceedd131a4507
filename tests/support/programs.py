"""Real programs that the tests run. `.ci/install-tools` installs all of them."""

import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
TOOLS = Path(os.environ.get("COUNTERSEAL_TEST_TOOLS") or ROOT / ".tools").resolve()
NODE_MODULES = TOOLS / "npm/node_modules"

_OTHER_NAMES = {"chromium": ["chromium-browser", "google-chrome"]}
only_python = False  # while a test of `make test` runs


def search_path():
    """Pinned programs first, so that `#!/usr/bin/env node` finds Node 22."""
    debian_postgresql = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    folders = [TOOLS / "conda/bin", NODE_MODULES / ".bin", os.environ.get("PATH", os.defpath)]
    folders += [TOOLS / "kubernetes/bin", TOOLS / "python/bin", *debian_postgresql, "/usr/sbin"]
    return os.pathsep.join(map(str, folders))


def environment(**more):
    """For running a program that `require` found."""
    return {**os.environ, "PATH": search_path(), **more}


@cache
def find(name):
    for candidate in [name, *_OTHER_NAMES.get(name, [])]:
        path = shutil.which(candidate, path=search_path())
        if path and (name != "node" or _node_major(path) >= 22):
            return path
    return None


def require(name):
    """The program's path, as text. Without it a test is skipped, but in CI it fails."""
    assert not only_python, f"A test that runs {name} must be marked `extended`"
    return find(name) or missing("node 22 or later" if name == "node" else name)


def require_node_package(name):
    """The folder from which a Node script can import this package."""
    if not (NODE_MODULES / name).is_dir():
        missing(name)
    return NODE_MODULES.parent


def missing(what):
    unavailable(f"{what} is not installed; .ci/install-tools installs it")


def unavailable(reason):
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def unprivileged(folder):
    """Popen's keywords for a program that refuses to run as root, and will own this folder."""
    if os.geteuid() != 0:
        return {}
    nobody = 65534
    os.chown(folder, nobody, nobody)
    return {"user": nobody, "group": nobody, "extra_groups": []}


def _node_major(path):
    version = subprocess.run([path, "--version"], capture_output=True, text=True).stdout
    return int(version.removeprefix("v").partition(".")[0] or 0)
