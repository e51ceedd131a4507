"""From a client's file to a call that passes the gate, on real servers."""

import json
import re
import subprocess
import sys

import pytest

from tests.accounts.conftest import Scene
from tests.accounts.hosted import Hosted
from tests.docs.test_manual import blocks
from tests.support import programs
from tests.support.stack import Stack

pytestmark = pytest.mark.extended

KEY = "Zq8x41LmNp07TbVw93KdRs"


def test_the_manuals_commands_end_with_a_verified_write(tmp_path):
    programs.require("mcp-server-filesystem")
    command = tmp_path / "bin/counterseal"
    command.parent.mkdir()
    command.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m gateway "$@"\n')
    command.chmod(0o755)
    file = tmp_path / "project/handbook/leave.md"
    file.parent.mkdir(parents=True)
    file.write_text("Leave: 25 days\n")
    (tmp_path / "project/.mcp.json").write_text(
        '{"mcpServers": {\n // the handbook\n'
        ' "files": {"command": "mcp-server-filesystem", "args": ["./handbook",]},\n}}'
    )
    with Stack(tmp_path) as stack:
        stack.environment["PATH"] = f"{command.parent}:{stack.environment['PATH']}"
        script = blocks(programs.ROOT / "docs/importing.md", "sh")[0]
        options = {"env": stack.environment, "cwd": tmp_path / "project", "text": True}
        token = subprocess.check_output(["sh", "-ec", script], **options).splitlines()[-1]
        stack.serve()
        agent = stack.agent(token)

        read = agent.result("read_text_file", {"path": str(file)})
        held = agent.call("write_file", path=str(file), content="Leave: 30 days\n")
        assert read["content"][0]["text"] == file.read_text() == "Leave: 25 days\n"
        stack.person("editor", "second long password").approve(held["operation_id"])

        agent.wait(held["operation_id"], "verified")
    assert file.read_text() == "Leave: 30 days\n"


def install(gateway, cli, done, folder):
    (path := folder / "counterseal.yaml").write_text(done.text)
    assert cli("config", "apply", path).exit_code == 0
    for name in done.targets:
        assert cli("tools", "approve", name, "--yes").exit_code == 0
    return gateway.agent()


def test_an_unknown_command_gets_its_folder_and_its_secrets(gateway, bank, cli, imported, tmp_path):
    (tmp_path / "start.sh").write_text('echo "$1 $API_KEY $LOGIN" > seen; shift; exec "$@"\n')
    server = {
        "command": "sh",
        "args": ["start.sh", f"--key={KEY}", *map(str, bank.stdio_command)],
        "env": {"API_KEY": KEY[::-1], "LOGIN": "app:${PASSWORD_:-long-password}"},
    }
    done = imported({"My Bank": server}, "--grant", "user:operator", file=".mcp.json")
    agent = install(gateway, cli, done, tmp_path)

    held = agent.call("send_payment", account="acme-1", to="roofer", cents=5)
    assert (held.status, bank.payments()) == ("pending", [])
    gateway.approve(held.id)

    assert gateway.settled(held.id)["executed"] == "yes"
    assert len(bank.payments()) == 1
    assert (tmp_path / "seen").read_text() == f"--key={KEY} {KEY[::-1]} app:long-password\n"
    assert KEY not in cli("config", "export").stdout + json.dumps(gateway.events())


def test_an_address_on_loopback_is_called_with_its_secrets(
    gateway, bank, cli, imported, tmp_path, monkeypatch
):
    # The bank answers only at /mcp, so that a placeholder which stayed would miss it.
    monkeypatch.setenv("PATH_KEY", "mcp")
    server = {
        "url": bank.url.replace("/mcp", "/${PATH_KEY}"),
        "headers": {"Authorization": f"Bearer {bank.token}"},
    }
    done = imported({"bank": server}, "--grant", "group:staff")
    assert done.targets["bank"]["url"].endswith("/{bank-path-key}")
    agent = install(gateway, cli, done, tmp_path)

    held = agent.call("send_payment", account="acme-1", to="roofer", cents=5)
    gateway.approve(held.id)

    assert gateway.settled(held.id)["executed"] == "yes"
    assert len(bank.payments()) == 1


def test_a_server_with_a_sign_in_is_reached_by_the_reports_steps(gateway, cli, imported, tmp_path):
    with Hosted() as hosted:
        callback = f"{gateway.url}/connections/notes/callback/"
        hosted.preregister("ours", callback, KEY, "client_secret_post")
        auth = {"CLIENT_ID": "ours", "CLIENT_SECRET": KEY, "scopes": ["notes"]}
        done = imported({"notes": {"url": hosted.url, "auth": auth}}, "--grant", "user:operator")
        (path := tmp_path / "counterseal.yaml").write_text(done.text)
        assert cli("config", "apply", path).exit_code == 0
        [review] = re.findall(r"counterseal (tools approve notes --as \w+)", done.notes)
        scene = Scene(gateway, hosted)
        scene.connect(review.split()[-1], "south")
        assert cli(*review.split(), "--yes").exit_code == 0
        scene.connect("operator", "north")

        held = gateway.agent().call("set_note", name="plan", text="new")
        gateway.approve(held.id)

        assert gateway.settled(held.id)["executed"] == "yes"
        assert (hosted.writes, list(hosted.clients)) == ([("north", "set_note")], ["ours"])
