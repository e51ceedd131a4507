"""A second process, under a weaker account, takes the reads of a stdio target."""

import json
import os
import signal
import sys

import pytest

from gateway.connectors import needed_secrets, pool
from gateway.connectors.base import NotSent

from .support import HERE, connect, endpoint, is_running, read, unruly, until, write

SECRETS = {"strong": "strong-5f1c9a7e3b", "weak": "weak-0d4e8b2a6c"}
ACCOUNTS = {
    "env": {"ACCOUNT": "owner", "REGION": "eu", "TOKEN": {"secret": "strong"}},
    "read_env": {"ACCOUNT": "reader", "TOKEN": {"secret": "weak"}},
}


async def about(target, call):
    return json.loads((await target.call(call("about"))).text)


@pytest.mark.anyio
@pytest.mark.usefixtures("closing")
class TestTheConnector:
    async def test_reads_and_writes_go_to_different_processes(self):
        target = connect(command=unruly(), secrets=SECRETS, **ACCOUNTS)
        reader, writer = await about(target, read), await about(target, write)

        assert reader["pid"] != writer["pid"]
        assert writer["environment"]["ACCOUNT"] == "owner"
        wanted = {"ACCOUNT": "reader", "REGION": "eu", "TOKEN": "[masked]"}
        assert wanted.items() <= reader["environment"].items()
        await pool.close_all()
        await until(lambda: not (is_running(reader["pid"]) or is_running(writer["pid"])))

    async def test_without_it_one_process_takes_both(self):
        target = connect(command=unruly(), secrets=SECRETS, env=ACCOUNTS["env"])
        assert (await about(target, read))["pid"] == (await about(target, write))["pid"]

    async def test_a_reader_that_died_is_started_again_as_the_reader(self):
        target = connect(command=unruly(), secrets=SECRETS, **ACCOUNTS)
        generation = await target.connect()
        first, writer = await about(target, read), await about(target, write)
        os.kill(first["pid"], signal.SIGKILL)
        await until(lambda: not target._inner._reader.session.transport.alive)

        assert await target.connect() != generation
        assert (await about(target, read))["environment"]["ACCOUNT"] == "reader"
        assert (await about(target, write))["pid"] == writer["pid"]

    async def test_a_read_never_falls_back_on_the_stronger_account(self):
        settings = {"command": unruly(), "secrets": {"strong": SECRETS["strong"]}, **ACCOUNTS}
        target = connect(**settings)

        with pytest.raises(NotSent, match="With read_env: The secret weak is not set"):
            await target.call(read("about"))
        with pytest.raises(NotSent, match="With read_env"):
            await target.listing()
        assert needed_secrets.lacking(endpoint(**settings), read_only=True) == ["weak"]


def test_previews_and_verification_run_as_the_reader_and_only_the_write_does_not(gateway, tmp_path):
    log = tmp_path / "log"
    contracts = {
        "get": {"class": "read", "resource": "none"},
        "set": {
            "class": "write",
            "resource": "none",
            "observe": {"tool": "get", "args": {}, "state": {"sets": "${{ result.json.sets }}"}},
            "confirm": {"tool": "get", "args": {}, "state": {"sets": "${{ result.json.sets }}"}},
            "expect": {"sets": 1},
        },
    }
    command = [sys.executable, "-S", str(HERE / "accounts_server.py"), str(log)]
    target = {"kind": "mcp", "command": command, "tools": contracts, **ACCOUNTS}
    grant = {"to": "group:staff", "target": "t", "classes": ["read", "write"], "resources": ["*"]}
    gateway.install({"targets": {"t": target}, "grants": [grant]}, SECRETS)

    assert gateway.agent().call("t_get").data == {"sets": 0, "token": "[masked]"}
    held = gateway.agent().call("t_set")
    assert log.read_text().count("get reader") == 2
    gateway.approve(held.id)

    assert gateway.settled(held.id)["status"] == "verified"
    assert set(log.read_text().splitlines()) == {
        f"list owner {SECRETS['strong']}",
        f"get reader {SECRETS['weak']}",
        f"set owner {SECRETS['strong']}",
    }
