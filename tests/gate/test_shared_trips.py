"""Calls that arrive together share a query and a commit, and nothing else."""

import asyncio

import pytest
from django.db import OperationalError

from audit import chain, events
from audit.models import Event
from gateway.operations.control import revocation
from gateway.operations.intake import authentication
from gateway.operations.process.batching import Group
from gateway.operations.records import journal


def test_nobody_is_answered_from_a_trip_that_began_before_they_came():
    async def scene():
        under_way, go_on = asyncio.Event(), asyncio.Event()

        async def trip(items):
            under_way.set()
            await go_on.wait()
            return items

        group = Group(trip)
        first = group.join("a")
        await under_way.wait()
        late = [group.join("b"), group.join("c")]
        go_on.set()
        return await asyncio.gather(first, *late)

    assert asyncio.run(scene()) == [["a"], ["b", "c"], ["b", "c"]]


def test_a_failed_trip_fails_those_on_it_and_no_later_one():
    async def trip(items):
        return [1 / item for item in items]

    async def scene():
        group = Group(trip)
        failed = await asyncio.gather(group.join(0), group.join(1), return_exceptions=True)
        return [type(each) for each in failed], await group.join(2)

    assert asyncio.run(scene()) == ([ZeroDivisionError] * 2, [0.5])


def test_tokens_looked_up_together_each_get_their_own_answer(gateway, monkeypatch):
    gateway.add("lender", roles=["operator"])
    bearers = [gateway.token("lender", agent) for agent in ("one", "two", "gone")]
    revocation.revoke("default", "agent", "gone", actor="host")
    monkeypatch.delattr("gateway.identity.credentials.authenticate")  # no falling back

    async def together():
        try:
            return await asyncio.gather(*map(authentication.caller, [*bearers, "cs_a,b"]))
        finally:
            await authentication.close()

    found = asyncio.run(together())

    assert [caller and caller.agent for caller in found] == ["one", "two", None, None]


@pytest.mark.django_db(transaction=True)
def test_nothing_is_appended_after_an_event_that_is_no_longer_the_last():
    outdated = chain.append("w", [events.draft("w", "first")])
    latest = chain.append_after(outdated, "w", [events.draft("w", "second")])

    assert chain.append_after(outdated, "w", [events.draft("w", "third")]) is None
    assert chain.head("w") == latest
    assert Event.objects.filter(workspace="w").count() == 2


@pytest.mark.django_db(transaction=True)
def test_the_journal_goes_on_after_what_another_process_wrote():
    async def write(kind):
        await journal.write(events.draft("w", kind))

    asyncio.run(write("mine"))
    events.record("w", "theirs")
    asyncio.run(write("again"))
    asyncio.run(write("more"))

    kinds = Event.objects.filter(workspace="w").order_by("seq").values_list("kind", flat=True)
    assert list(kinds) == ["mine", "theirs", "again", "more"]


def test_a_read_whose_event_cannot_be_committed_gives_no_result(
    gateway, configure, agent, monkeypatch
):
    configure()
    read = {"name": "bank_get_account", "arguments": {"account": "acme-1"}}
    assert "acme-1" in agent.post("tools/call", read).text

    def fail(workspace, drafts):
        raise OperationalError("disk full")

    monkeypatch.setattr(journal, "_commit", fail)
    answer = agent.post("tools/call", read)

    assert "error" in answer.json() and "acme-1" not in answer.text
    assert len(gateway.events(kind="call")) == 1
