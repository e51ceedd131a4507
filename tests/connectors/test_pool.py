import asyncio
import dataclasses
import json
import threading

import pytest

from gateway.connectors import pool, runtime
from gateway.connectors.base import NotSent

from .support import connect, endpoint, is_running, read, text, unruly, until, write

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def no_lingering(monkeypatch):
    monkeypatch.setattr(pool, "LINGER_SECONDS", 0.05)


async def pid_of(target):
    return json.loads((await target.call(read("about"))).text)["pid"]


async def test_a_new_contract_keeps_the_connection_and_a_new_setting_or_secret_does_not(closing):
    first = endpoint(command=unruly(), secrets={"token": "one-1234"})
    kept = pool.connector(first)
    contracts = endpoint(command=unruly(), tools={"about": {"class": "read"}}, prefix="x_")
    assert pool.connector(dataclasses.replace(contracts, secrets=first.secrets)) is kept
    rotated = connect(command=unruly(), secrets={"token": "two-1234"})
    assert rotated is not kept
    slower = dataclasses.replace(endpoint(command=unruly(), timeout="9s"), secrets=first.secrets)
    assert pool.connector(first) is not pool.connector(slower)


async def test_workspaces_do_not_share_a_child(closing):
    ours, theirs = (connect(command=unruly(), workspace=name) for name in ("a", "b"))
    assert await pid_of(ours) != await pid_of(theirs)


async def test_a_replaced_connector_finishes_its_write_and_then_closes(server):
    release = asyncio.Event()

    async def slow(request, message):
        await release.wait()
        return text("paid")

    server.on["tools/call"] = slow
    old = connect(url=server.url)
    payment = asyncio.create_task(old.call(write("pay")))
    await until(lambda: server.calls)
    assert connect(url=server.url, timeout="9s") is not old
    await asyncio.sleep(pool.LINGER_SECONDS * 4)
    release.set()
    assert (await payment).text == "paid"
    await until(lambda: old._closing)
    with pytest.raises(NotSent):
        await old.call(write("pay"))
    assert len(server.calls) == 1


async def test_children_do_not_pile_up(closing, monkeypatch):
    monkeypatch.setattr(pool, "MAX_CONNECTORS", 2)
    pids = [await pid_of(connect(name=f"t{number}", command=unruly())) for number in range(5)]
    await until(lambda: list(map(is_running, pids)) == [False, False, False, True, True])


async def test_an_unused_child_is_ended(closing, monkeypatch):
    monkeypatch.setattr(pool, "IDLE_SECONDS", 0.2)
    pid = await pid_of(connect(command=unruly()))
    await until(lambda: not is_running(pid))


def test_threads_share_one_child_until_shutdown():
    target, pids = endpoint(command=unruly()), []

    async def ask():
        return await pid_of(pool.connector(target))

    threads = [threading.Thread(target=lambda: pids.append(runtime.run(ask()))) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    runtime.shutdown()
    assert pids == [pids[0]] * 4
    assert not is_running(pids[0])


async def test_an_adopted_loop_runs_the_work_of_threads(monkeypatch):
    async def loop():
        return asyncio.get_running_loop()

    monkeypatch.setattr(runtime, "_adopted", None)
    runtime.adopt(await loop())
    assert await asyncio.to_thread(runtime.run, loop()) is await loop()
    with pytest.raises(RuntimeError, match="await the coroutine"):
        runtime.run(loop())
