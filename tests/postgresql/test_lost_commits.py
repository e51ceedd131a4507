"""A COMMIT whose answer is lost is settled by asking the server, and never sent again."""

from contextlib import closing
from dataclasses import replace

import pytest

from gateway.operations.execution import guarded
from tests.support.waiting import wait_for

from .cable import Cable

PAY = "UPDATE orders SET total = total + 100 WHERE id = 1"


@pytest.fixture
def cable(bare_desk, shop):
    with closing(Cable(shop.server.port)) as cable:
        bare_desk.install({"shop-dsn": shop.dsn(port=cable.port)})
        yield cable


def total(shop):
    return shop.value("SELECT total FROM orders WHERE id = 1")


def statuses(gateway, held):
    return [event["status"] for event in gateway.events(operation=held, kind="operation.moved")][2:]


@pytest.mark.parametrize(
    ("fault", "end", "left"), [("before", ["failed"], 1), ("after", ["verifying", "verified"], 101)]
)
def test_a_cut_at_commit_is_settled_either_way(bare_desk, cable, shop, gateway, fault, end, left):
    held, cable.fault = bare_desk.held(PAY + " RETURNING total"), fault

    gateway.approve(held)

    done = gateway.settled(held, end[-1])
    assert statuses(gateway, held) == ["executing", "unknown", *end]
    assert (total(shop), cable.commits) == (left, 1)
    assert ("101.00" in str(done["result"])) == (fault == "after")


def test_someone_elses_identical_change_is_not_taken_for_ours(bare_desk, cable, shop, gateway):
    held = bare_desk.held(PAY)
    cable.fault, cable.down_after_the_fault = "before", True
    assert bare_desk.approve(held)["status"] == "unknown"

    shop.sql(PAY)
    cable.down = False

    assert gateway.settled(held, "failed", "verified")["status"] == "failed"


def test_a_commit_that_is_still_on_its_way_stays_unknown(bare_desk, cable, shop, gateway):
    held, cable.fault = bare_desk.held(PAY), "late"
    assert bare_desk.approve(held)["status"] == "unknown"
    wait_for(lambda: gateway.operation(held).reads >= 3)

    again = bare_desk.ask(PAY)
    assert (again.id, again.status, total(shop)) == (held, "unknown", 1)
    cable.deliver()

    gateway.settled(held, "verified")
    assert (total(shop), cable.commits) == (101, 1)


def test_a_retry_hears_of_its_operation_while_the_database_is_down(bare_desk, cable, shop, gateway):
    held = bare_desk.held(PAY, counterseal_key="k")
    cable.fault, cable.down_after_the_fault = "after", True
    bare_desk.approve(held)

    assert bare_desk.ask(PAY, counterseal_key="k").envelope["executed"] == "unknown"
    cable.down = False
    gateway.settled(held, "verified")


def test_a_cut_before_the_commit_was_sent_is_tried_again(bare_desk, cable, shop, gateway):
    held = bare_desk.held(PAY)
    cable.fault, cable.at = "after", b"total + 100 WHERE id = 1\nRETURNING"

    assert bare_desk.approve(held)["status"] == "verified"
    assert statuses(gateway, held)[:3] == ["executing", "queued", "executing"]
    assert (total(shop), cable.commits) == (101, 1)


def test_a_database_that_is_down_is_waited_for(bare_desk, cable, shop, gateway):
    held, cable.down = bare_desk.held(PAY), True
    gateway.approve(held)
    wait_for(lambda: gateway.operation(held).reads > 8)

    assert bare_desk.agent.get(held)["status"] == "queued"
    cable.down = False
    assert (gateway.settled(held)["status"], total(shop)) == ("verified", 101)


def test_a_lost_commit_of_ddl_is_settled_too(bare_desk, cable, shop, gateway):
    shop.hand_over("notes")
    held, cable.fault = bare_desk.held("DROP TABLE notes"), "after"
    gateway.approve(held)

    assert gateway.settled(held, "unverified")["executed"] == "yes"
    assert (shop.value("SELECT to_regclass('notes')"), cable.commits) == (None, 1)


def test_a_worker_that_was_given_up_commits_nothing(desk, shop, gateway, monkeypatch):
    from audit import chain
    from gateway.operations.execution import sending

    record, given_up = guarded._record, []

    def too_late(call, *rest):
        if not given_up:
            given_up.append(True)
            with chain.writing("default"):
                sending.lost(gateway.operation(call.operation.id), "The worker stopped.")
        record(call, *rest)

    monkeypatch.setattr(guarded, "_record", too_late)

    assert desk.approve(held := desk.held(PAY))["status"] == "verified"
    assert statuses(gateway, held)[:3] == ["executing", "queued", "executing"]
    assert total(shop) == 101


@pytest.mark.parametrize(("fault", "end"), [("after", "verified"), ("before", "unknown")])
def test_after_a_restart_the_servers_word_needs_a_reading(
    bare_desk, cable, shop, gateway, monkeypatch, fault, end
):
    held, cable.fault = bare_desk.held(PAY), fault
    # As after a crash that handed the transaction's number to someone else, who committed.
    receipt = {"life": "earlier", "transaction": str(shop.value("SELECT pg_current_xact_id()"))}
    record = guarded._record

    def in_an_earlier_life(call, book, prepared):
        record(call, book, replace(prepared, receipt=prepared.receipt | receipt))

    monkeypatch.setattr(guarded, "_record", in_an_earlier_life)

    gateway.approve(held)

    wait_for(
        lambda: (
            gateway.operation(held).status == "verified"
            or gateway.operation(held).payload.reason == guarded.IN_DOUBT
        )
    )
    assert (gateway.operation(held).status, total(shop)) == (end, 101 if fault == "after" else 1)
