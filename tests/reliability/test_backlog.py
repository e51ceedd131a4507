"""Accepted work runs, however much of it waits and whatever hangs beside it."""

import pytest
from django.db import DatabaseError
from hypothesis import given
from hypothesis import strategies as st

from gateway.operations.execution import leases, worker
from gateway.operations.execution.shares import Shares
from gateway.operations.process import dispatch, waiting
from tests.support.bank import SECRETS, Bank

FREE = {"rules": [{"name": "free", "when": "true", "then": "allow"}]}


@pytest.fixture(autouse=True)
def answer_at_once(monkeypatch):
    monkeypatch.setattr(waiting, "LONGEST_SECONDS", 0)


def file(agent, count, target="bank"):
    tool = f"{target}_set_limit"
    return [agent.call(tool, account=f"acme-{number}", limit=5).id for number in range(count)]


def test_one_woken_thread_takes_the_whole_backlog(gateway, bank):
    gateway.install(bank.configuration() | FREE, SECRETS)
    gateway.worker.close()
    filed = file(gateway.agent(), 12)

    worker.drain()

    assert {gateway.operation(each).status for each in filed} == {"verified"}
    assert len(bank.effects()) == 12


@pytest.mark.parametrize("broker", ["folder", pytest.param("redis", marks=pytest.mark.extended)])
def test_unread_messages_do_not_grow_with_the_backlog(request, settings, tmp_path, broker):
    from celery import Celery

    if broker == "redis":
        app = Celery(broker=request.getfixturevalue("redis_server").url, set_as_current=False)
    else:
        app = Celery(broker="filesystem://localhost/", set_as_current=False)
        app.conf.broker_transport = "gateway.site.folder_broker:Transport"
        app.conf.broker_transport_options = {
            f"data_folder_{w}": str(tmp_path) for w in ("in", "out")
        }
    request.getfixturevalue("monkeypatch").setattr(dispatch, "import_string", lambda name: app)

    assert all(dispatch.publish(f"op_{number}") for number in range(200))

    with app.connection_for_read() as connection:
        assert connection.SimpleQueue("celery").qsize() == settings.WORKER_THREADS


def test_an_operation_that_raises_does_not_block_the_others(gateway, bank, monkeypatch):
    gateway.install(bank.configuration() | FREE, SECRETS)
    gateway.worker.close()
    first, second = file(gateway.agent(), 2)
    take = leases.take
    monkeypatch.setattr(leases, "take", lambda w, pk: 1 / 0 if pk == first else take(w, pk))

    worker.drain()

    assert gateway.operation(second).status == "verified"
    assert [type(error) for error in gateway.worker.errors] == [ZeroDivisionError]
    gateway.worker.errors.clear()


def test_hung_targets_leave_threads_for_another_target_and_another_workspace(
    gateway, bank, tmp_path
):
    configuration = bank.configuration() | FREE
    with Bank(tmp_path) as hung:
        for name in "abcd":
            configuration["targets"][name] = hung.target()
            configuration["grants"].append({**configuration["grants"][0], "target": name})
        gateway.install(configuration, SECRETS)
        gateway.install(bank.configuration() | FREE, SECRETS, "elsewhere")
        hung.fault("set_limit", "hang_before", times=None)
        for name in "abcd":
            file(gateway.agent(), 9, name)
        hung.wait_until_hanging(16)

        for agent in (gateway.agent(), gateway.agent("outsider", workspace="elsewhere")):
            assert gateway.settled(*file(agent, 1))["status"] == "verified"

        assert hung.effects() == [] and len(hung.hanging()) <= 20


@given(st.integers(2, 64), st.lists(st.tuples(st.sampled_from("vwx"), st.sampled_from("abcdef"))))
def test_a_thread_is_always_left_and_the_query_skips_exactly_what_has_no_room(threads, wanted):
    shares, taken = Shares(threads), 0
    for target in wanted * 4:
        workspaces, targets = shares.exhausted()
        if shares.has_room(target):
            assert target[0] not in workspaces and target not in targets
            shares.take(target)
            taken += 1
        else:
            assert target[0] in workspaces or target in targets or taken == threads - 1

    assert taken < threads


def test_the_lease_keeper_outlives_an_unexpected_error(monkeypatch, settings):
    tries = []

    def failing():
        tries.append(1)
        if len(tries) == 3:
            raise SystemExit
        raise DatabaseError("disk image is malformed")

    settings.LEASE_SECONDS = 0.01
    monkeypatch.setattr(leases, "_held", {"lease": ("default", "op_1")})
    monkeypatch.setattr(leases.database, "kept_connection", failing)

    with pytest.raises(SystemExit):
        leases._keep()

    assert len(tries) == 3
