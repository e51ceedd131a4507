"""A call for a session that is held elsewhere. A second event loop stands for a second process."""

import asyncio
import socket
from dataclasses import replace
from datetime import timedelta

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.utils import timezone

from gateway.connectors import pool
from gateway.connectors.base import NotSent, Throttled, ToolCall
from gateway.operations.models import TargetSession
from gateway.operations.upstream.sessions import addresses, holding, messages, reaping
from gateway.operations.upstream.sessions.connector import SessionConnector
from gateway.operations.upstream.sessions.handing import Unreachable
from gateway.site.settings import environment
from gateway.vault.keyring import Damaged
from tests.support.waiting import wait_for

LOOK = ToolCall({"name": "look"}, {}, True)


def go(url):
    return ToolCall({"name": "go"}, {"url": url}, False)


def elsewhere(work):
    async def run():
        try:
            return await work()
        finally:
            await pool.close_all()

    return asyncio.run(run())


@pytest.fixture
def row(gateway, tabs):
    gateway.install(tabs.configuration(timeout="1s"), {"key": "hunter2-secret"})
    assert not gateway.agent().call("web_look").is_error
    return TargetSession.objects.get()


def test_results_progress_and_what_is_unmasked_arrive(gateway, row):
    session, heard, long = SessionConnector(row.pk), [], "é\n" * 40_000

    async def hear(*progress):
        heard.append(progress)

    async def work():
        await session.call(go(f"hunter2-secret{long}"))
        return await session.listing(), await session.call(replace(LOOK, on_progress=hear))

    listing, seen = elsewhere(work)
    assert "look" in [tool["name"] for tool in listing.tools]
    assert seen.body["structuredContent"]["page"] == f"[masked]{long}"
    assert seen.unmasked.body["structuredContent"]["page"] == f"hunter2-secret{long}"
    assert heard == [(1, None, "loading")]
    assert gateway.agent().call("web_look").data == seen.body["structuredContent"]


def test_a_write_is_listened_to_beyond_its_timeout(row, tabs):
    async def work():
        asyncio.get_running_loop().call_later(1.5, tabs.release)
        return await SessionConnector(row.pk).call(replace(go("slow"), linger=30))

    tabs.hold()
    assert not elsewhere(work).is_error
    assert tabs.visits == ["slow"]


def test_a_write_goes_on_when_its_caller_has_gone(gateway, row, tabs):
    async def work():
        sending = asyncio.create_task(SessionConnector(row.pk).call(replace(go("on"), linger=30)))
        await asyncio.to_thread(wait_for, lambda: tabs.visits)
        sending.cancel()

    tabs.hold()
    elsewhere(work)
    assert gateway.agent().call("web_look").data["page"] == "on"


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        ({"token": "guess"}, "HTTP 401"),
        ({"fingerprint": "00" * 32}, "cannot be reached"),
        ({"machine": "another"}, "COUNTERSEAL_SESSION_HOST"),
    ],
)
def test_nothing_is_sent_unless_both_ends_know_each_other(row, tabs, wrong, words):
    address = replace(addresses.of_holder(row), **wrong)
    asked = {"session": row.pk, "do": "call", "call": messages.of_call(go("page-two"))}
    with pytest.raises(NotSent, match=words):
        elsewhere(lambda: holding.holder().client.ask(address, asked, None, repeatable=False))
    assert tabs.visits == []


def test_the_holder_is_on_loopback_and_its_token_is_sealed_for_one_row(row):
    address = addresses.of_holder(row)
    assert address.host == "127.0.0.1"
    assert address.token.encode() not in bytes(row.holder)
    row.operator = "someone-else"
    with pytest.raises(Damaged):
        addresses.of_holder(row)


def test_a_holder_out_of_reach_keeps_its_session_while_it_renews_its_lease(gateway, row):
    far = replace(addresses.of_holder(row), machine="another").sealed_for(row)
    TargetSession.objects.update(holder=far)
    with pytest.raises(Unreachable):
        elsewhere(SessionConnector(row.pk).connect)
    assert not gateway.agent().call("web_look").is_error


def test_an_error_keeps_its_kind():
    passed = messages.error(messages.of_error(Throttled(7)))
    assert (type(passed), str(passed), passed.retry_after) == (Throttled, str(Throttled(7)), 7)


def test_the_listener_can_take_the_hosts_own_name_but_not_every_address(settings, monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "127.0.0.1")
    settings.SESSION_HOST = "hostname"
    listener, _, address = addresses.listen()
    with listener:
        assert listener.getsockname() == (address.host, address.port)
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("It was bound."))
    settings.SESSION_HOST = "0.0.0.0"
    with pytest.raises(OSError, match="one address"):
        addresses.listen()


def test_the_listener_keeps_to_the_ports_that_it_is_given(settings):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        settings.SESSION_PORTS = str(first := taken.getsockname()[1])
        with pytest.raises(OSError, match="COUNTERSEAL_SESSION_PORTS is taken"):
            addresses.listen()
        settings.SESSION_PORTS = f"{first}-{min(first + 200, 65535)}"
        listener, _, address = addresses.listen()
        listener.close()
    assert first < address.port <= first + 200


@pytest.mark.parametrize("ports", ["7419-7400", "7400-70000", "7400,7401", "any"])
def test_what_is_no_range_of_ports_is_refused(monkeypatch, ports):
    monkeypatch.setenv("COUNTERSEAL_SESSION_PORTS", ports)
    with pytest.raises(ImproperlyConfigured, match="COUNTERSEAL_SESSION_PORTS: give a port"):
        environment.read(environment.Environment)


def test_a_lease_that_ran_out_ends_a_session_only_if_its_holder_does_not_answer(gateway, row):
    """Every lease runs out while the database is down."""
    address, past = addresses.of_holder(row), timezone.now() - timedelta(minutes=5)
    held = gateway.agent().call("web_go", url="held-1")
    TargetSession.objects.update(lease_until=past)
    elsewhere(SessionConnector(row.pk).ping)
    reaping.run()
    assert gateway.operation(held.id).status == "pending"

    orphaned = gateway.agent("teammate").call("web_click", url="held-2")
    other = TargetSession.objects.get(holder=None)
    other.holder, other.lease_until = replace(address, machine="another").sealed_for(other), past
    other.save()
    reaping.run()
    assert gateway.operation(orphaned.id).code == "session_lost"
    assert "that held it is gone" in gateway.agent("teammate").call("web_look").envelope["reason"]
