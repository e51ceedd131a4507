import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from audit import chain, events, lines
from audit.models import Event
from gateway.site.cli import counterseal

ROOT = Path(__file__).resolve().parents[2]


def shared(name):
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"the published test vectors are not at ../shared/data/{name}")
    return path


def fill(count, workspace="default"):
    chain.append(workspace, [events.draft(workspace, "call", count=n) for n in range(count)])


def stored_events(**filters):
    return [json.loads(e.line) for e in Event.objects.filter(**filters).order_by("seq")]


def rehashed(event, **changes):
    content = {name: value for name, value in {**event, **changes}.items() if name != "hash"}
    return {**content, "hash": lines.hash_of(content)}


def chained(contents):
    """What a forger would make of these events: a chain with fresh numbers and hashes."""
    made, prev = [], lines.GENESIS
    for seq, content in enumerate(contents, 1):
        made.append(rehashed(content, v=1, seq=seq, prev=prev))
        prev = made[-1]["hash"]
    return made


def as_lines(made):
    return [lines.encode(event) + b"\n" for event in made]


def run(*arguments, **options):
    """The command, in this process and on the test's database."""
    return CliRunner().invoke(
        counterseal, list(map(str, arguments)), catch_exceptions=False, **options
    )


def environment(folder, database=""):
    clean = {name: value for name, value in os.environ.items() if "COUNTERSEAL" not in name}
    return clean | {
        "DJANGO_SETTINGS_MODULE": "gateway.site.settings",
        "COUNTERSEAL_DATA_DIR": str(folder),
        "COUNTERSEAL_DATABASE_URL": database,
    }


def run_apart(env, *arguments, **options):
    """The command, in a process of its own."""
    command = [sys.executable, "-m", "gateway", *map(str, arguments)]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.run(command, env=env, cwd=ROOT, encoding="utf-8", **options)


def ask(gateway, account="acme-1", limit=4711, operator="operator"):
    arguments = {"account": account, "limit": limit, "counterseal_reason": "For the fair"}
    return gateway.agent(operator).call("bank_set_limit", **arguments).id


def finish(gateway, operation_id, **options):
    gateway.approve(operation_id, **options)
    assert gateway.settled(operation_id)["status"] == "verified"
    return operation_id


def receipt_of(gateway, operation_id, reader="auditor"):
    response = gateway.client(reader).get(f"/audit/receipts/{operation_id}/download/")
    assert response.status_code == 200, response.text
    return response.text
