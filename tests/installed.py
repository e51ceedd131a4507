"""`python -m tests.installed VENV` tries the demo of an installation outside the checkout."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from gateway import packs
from tests.demo.driving import Demo
from tests.support.stack import Stack

PACKS = "from gateway import packs; print(*(n for n in packs.names() if packs.contracts(n)))"


def check(venv, stack):
    del stack.environment["PYTHONPATH"]
    demo = Demo(stack, program=[venv / "bin/counterseal"])
    admin = demo.person("admin")
    for path in ("/", f"/operations/{demo.waiting[0]}/"):
        page = admin.get(path).raise_for_status().text
        assets = re.findall(r'(?:href|src)="(/static/[^"#]+)', page)
        assert any(asset.endswith(".css") for asset in assets), f"{path} has no style sheet"
        for asset in assets:
            admin.get(asset).raise_for_status()
    assert demo.approve(demo.waiting[0]) == "verified"
    assert demo.process.stop() == 0

    command = [venv / "bin/python", "-I", "-c", PACKS]
    shipped = subprocess.check_output(command, cwd=stack.folder, text=True).split()
    assert shipped == packs.names(), shipped
    print(f"The installed demo works, with pages, static files and {len(shipped)} packs.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Stack(folder) as stack:
        check(Path(sys.argv[1]), stack)
