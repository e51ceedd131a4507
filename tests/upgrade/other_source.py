"""An installation that runs on other source than this checkout's."""

import subprocess
import sys
from pathlib import Path

from tests.support.stack import Stack

PACKAGES = ("approvals", "audit", "gateway")
_WHERE = """
import importlib.util, sys
for name in sys.argv[1:]:
    print(importlib.util.find_spec(name).origin)
"""


def stack_on(source, folder, **variables):
    stack = Stack(folder, **variables)
    stack.folder.mkdir(parents=True, exist_ok=True)
    stack.environment["PYTHONPATH"] = str(source)
    # This checkout is installed too, and would stand in silently for a package that is not found.
    found = [Path(line) for line in python(stack, "-c", _WHERE, *PACKAGES).splitlines()]
    assert found == [source / name / "__init__.py" for name in PACKAGES], found
    return stack


def python(stack, *arguments):
    """What Python prints when it is started as the stack starts its processes."""
    options = {"env": stack.environment, "cwd": stack.folder, "timeout": 240}
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout
