import asyncio
import json
import logging
import os
import signal
import subprocess
import sys
from dataclasses import replace

import pytest

from gateway.connectors import pool
from gateway.connectors.base import Ambiguous, NotSent, Oversized
from gateway.connectors.mcp import child, link, session, stdio

from .support import HERE, MIB, connect, is_running, read, unruly, until, write

pytestmark = [pytest.mark.anyio, pytest.mark.usefixtures("closing")]

TOKEN = {"env": {"TOKEN": {"secret": "token"}}, "secrets": {"token": "tok-5f1c9a7e3b"}}


@pytest.fixture(params=[False, True], ids=["asyncio", "uvloop"])
def anyio_backend(request):
    return "asyncio", {"use_uvloop": request.param}


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(child, "GRACE_SECONDS", 0.3)


async def pid_of(target, tool="about"):
    return json.loads((await target.call(read(tool))).text)["pid"]


async def test_one_child_serves_callers_that_arrive_together():
    target = connect(command=unruly())
    assert len(set(await asyncio.gather(*(pid_of(target) for _ in range(20))))) == 1


async def test_a_child_gets_its_own_variables_and_none_of_ours(monkeypatch):
    monkeypatch.setenv("COUNTERSEAL_DATABASE_URL", "postgresql://private")
    result = await connect(command=unruly(), **TOKEN).call(read("about"))
    environment = json.loads(result.text)["environment"]
    assert environment["TOKEN"] == "[masked]"
    assert set(environment) <= {*child.INHERITED, "TOKEN", "LC_CTYPE"}


async def test_a_missing_program_or_secret_means_not_sent():
    with pytest.raises(NotSent, match="Cannot start no-such-program: No such file"):
        await connect(command=["no-such-program"]).call(write("about"))
    with pytest.raises(NotSent, match="counterseal secret set token"):
        await connect(command=unruly(), env=TOKEN["env"]).call(write("about"))


async def test_a_child_that_fails_at_start_is_quoted():
    command = [sys.executable, "-S", "-c", "raise SystemExit('no such folder')"]
    with pytest.raises(NotSent, match=r"status 1\. It said: no such folder"):
        await connect(command=command).connect()


async def test_a_death_during_a_write_is_ambiguous_and_the_write_is_not_repeated(tmp_path):
    target, ledger = connect(command=unruly(), **TOKEN), tmp_path / "ledger"
    generation = await target.connect()
    with pytest.raises(Ambiguous, match=r"status 3. It said: token was \[masked\]"):
        await target.call(write("die", ledger=str(ledger)))
    assert await target.connect() != generation
    await pid_of(target)
    assert ledger.read_text() == "effect\n"


async def test_a_death_before_a_write_means_not_sent(tmp_path):
    target, ledger = connect(command=unruly()), tmp_path / "ledger"
    os.kill(pid := await pid_of(target), signal.SIGKILL)
    await until(lambda: not os.path.exists(f"/proc/{pid}"))
    await asyncio.sleep(0)
    with pytest.raises(NotSent):
        await target.call(write("about", ledger=str(ledger)))
    assert not ledger.exists()
    assert await pid_of(target) != pid


async def test_a_timeout_is_ambiguous_and_a_child_that_still_answers_is_kept():
    target = connect(command=unruly(), timeout="2s")
    pid = await pid_of(target)
    with pytest.raises(Ambiguous, match="did not answer within 2 s"):
        await target.call(write("ignore"))
    assert await pid_of(target) == pid


async def test_a_frozen_child_is_replaced(monkeypatch):
    monkeypatch.setattr(stdio, "HUNG_SECONDS", 0)
    target = connect(command=unruly(), timeout="1s")
    pid = await pid_of(target)
    with pytest.raises(Ambiguous):
        await target.call(read("freeze"))
    await until(lambda: not is_running(pid))
    assert await pid_of(target) != pid


async def test_a_child_is_not_replaced_while_a_late_answer_is_awaited(monkeypatch):
    monkeypatch.setattr(stdio, "HUNG_SECONDS", 0)
    target = connect(command=unruly(), timeout="1s")
    pid = await pid_of(target)

    busy = target.call(replace(write("freeze", seconds=3), linger=10))
    answer, blocked = await asyncio.gather(busy, target.call(read("pid")), return_exceptions=True)

    assert isinstance(blocked, Ambiguous) and not answer.is_error
    assert await pid_of(target) == pid


@pytest.mark.parametrize("flag", ["fragile", "silent"])
async def test_an_old_server_that_cannot_take_the_probe_gets_the_handshake(monkeypatch, flag):
    monkeypatch.setattr(session, "PROBE_SECONDS", 0.5)
    assert is_running(await pid_of(connect(command=unruly(flag))))


@pytest.mark.parametrize(
    ("size", "id_last"), [(2 * MIB, False), (17 * MIB, False), (17 * MIB, True)]
)
async def test_an_oversized_reply_fails_alone(size, id_last):
    target = connect(command=unruly())
    pid = await pid_of(target)
    large = target.call(read("large", size=size, id_last=id_last))
    failure, other = await asyncio.gather(large, pid_of(target), return_exceptions=True)
    assert isinstance(failure, Oversized)
    assert other == pid


async def test_an_endless_reply_ends_the_child(monkeypatch):
    monkeypatch.setattr(stdio, "ENDLESS_BYTES", MIB)
    target = connect(command=unruly())
    pid = await pid_of(target)
    with pytest.raises(Oversized, match="endless"):
        await target.call(read("endless"))
    assert await pid_of(target) != pid
    await until(lambda: not is_running(pid))


async def test_a_flood_on_standard_error_does_not_flood_the_log(caplog):
    with caplog.at_level(logging.DEBUG, child.log.name):
        await connect(command=unruly()).call(read("shout"))
    assert 0 < len(caplog.records) <= 2 * child.LOGGED_LINES_A_MINUTE
    assert "yyyy" not in caplog.text


@pytest.mark.parametrize("method", ["sampling/createMessage", "roots/list", "elicitation/create"])
async def test_a_request_from_the_target_is_declined(method):
    result = await connect(command=unruly()).call(read("ask", method=method))
    assert json.loads(result.text)["error"]["code"] == -32601


async def test_list_changed_gives_a_new_generation_and_is_announced(monkeypatch):
    announced = []
    monkeypatch.setattr(link, "ON_LIST_CHANGED", [lambda endpoint: announced.append(endpoint.name)])
    target = connect(command=unruly())
    generation = await target.connect()
    await target.call(read("change"))
    assert announced == ["target"]
    assert await target.connect() != generation


async def test_closing_reaps_a_stubborn_child_and_its_children():
    target = connect(command=unruly("stubborn"))
    pids = [await pid_of(target), await pid_of(target, "spawn")]
    await pool.close_all()
    assert not os.path.exists(f"/proc/{pids[0]}")
    await until(lambda: not is_running(pids[1]))


OWNER = """
import json, sys, django
django.setup()
from gateway.connectors import runtime
from tests.connectors.support import connect, read, unruly

async def start():
    target = connect(command=unruly("stubborn"))
    return [json.loads((await target.call(read(tool))).text)["pid"] for tool in ("about", "spawn")]

print(json.dumps(runtime.run(start())), flush=True)
sys.stdin.read()
"""


@pytest.mark.parametrize("anyio_backend", ["asyncio"])
@pytest.mark.parametrize("ending", ["exit", "SIGKILL"])
async def test_children_do_not_outlive_our_process(tmp_path, ending):
    environment = os.environ | {
        "DJANGO_SETTINGS_MODULE": "gateway.site.settings",
        "PYTHONPATH": str(HERE.parents[1]),
    }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", OWNER], env=environment, **pipes) as owner:
        pids = json.loads(owner.stdout.readline())
        assert all(map(is_running, pids))
        if ending == "SIGKILL":
            owner.kill()
    await until(lambda: not any(map(is_running, pids)))
