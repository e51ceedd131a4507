"""`python -m tests.client.installed VENV`: try a client that is installed there by itself."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.bank import SECRETS, Bank
from tests.support.stack import Stack

from .support import PAY, paid, payment

PROGRAM = f"""
import sys
from importlib import metadata, resources
from counterseal_client import Client

installed = {{each.name.lower() for each in metadata.distributions()}}
assert not installed & {{"django", "celery", "counterseal"}}, installed
assert resources.files("counterseal_client").joinpath("py.typed").is_file()
outcome = Client(sys.argv[1]).call("{PAY}", {payment()}, key="installed")
print(type(outcome).__name__, outcome.id)
"""


def main(venv, folder):
    with Bank(folder) as bank, Stack(folder) as stack:
        stack.install(bank.configuration(), SECRETS).serve()
        options = {"env": {"COUNTERSEAL_TOKEN": stack.token}, "cwd": folder, "text": True}

        def call():
            command = [venv / "bin/python", "-c", PROGRAM, stack.url]
            return subprocess.check_output(command, **options).split()

        kind, operation_id = call()
        assert (kind, paid(bank)) == ("Waiting", [])
        stack.person().approve(operation_id)
        stack.agent().wait(operation_id, "verified")
        assert (call(), paid(bank)) == (["Verified", operation_id], [100])

        request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}) + "\n"
        bridge = [venv / "bin/counterseal-connect", stack.url]
        listed = json.loads(subprocess.check_output(bridge, input=request, **options))
        assert PAY in [tool["name"] for tool in listed["result"]["tools"]]
    print(f"The client in {venv} works.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]).absolute(), Path(scratch))
