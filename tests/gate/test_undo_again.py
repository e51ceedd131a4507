"""Which earlier operation a person's request may join, and what is said of one that was undone."""

import pytest

from approvals import undos
from approvals.models import Operation
from gateway.operations.actions import edits, undo
from gateway.operations.reports import review
from gateway.operations.setup import probe
from tests.gate.rules import ALLOW


@pytest.fixture
def run(gateway):
    def approved(operation):
        gateway.approve(operation.id)
        gateway.settled(operation.id)
        return operation

    return approved


@pytest.fixture
def undo_of(gateway):
    return lambda operation: undo.undo(gateway.caller("operator"), operation.id)


@pytest.mark.parametrize("earlier", ["rejected", "waiting", "verified"])
def test_an_undo_never_joins_the_undo_of_another_change(
    gateway, bank, configure, set_limit, run, undo_of, earlier
):
    configure()
    first = undo_of(run(set_limit(777)))
    if earlier == "rejected":
        gateway.reject(first.id)
    elif earlier == "verified":
        run(first)
    bank.change_limit("acme-1", 1000)
    change = run(set_limit(9999))

    second = undo_of(change)

    assert (second.status, second.undo_of_id) == ("pending", change.id)
    assert second.duplicate_of_id == (first.id if earlier == "waiting" else None)
    run(second)
    assert bank.limit("acme-1") == 1000


def test_a_rejected_undo_can_be_asked_for_again(gateway, bank, configure, set_limit, run, undo_of):
    configure()
    change = run(set_limit(5))
    gateway.reject(undo_of(change).id)

    run(undo_of(change))

    assert bank.limit("acme-1") == 1000


def test_an_undo_sent_twice_runs_once(gateway, bank, configure, set_limit, undo_of):
    configure(ALLOW)
    change = set_limit(5)
    first = undo_of(change)
    gateway.settled(first.id)

    assert undo_of(change).id == first.id
    assert len(bank.effects()) == 2


def test_a_probe_joins_only_one_that_watches_the_same_thing(gateway, configure):
    configure()
    gateway.add("both", ["operator", "admin"], ["staff"])

    def watching(account):
        asked, watched = {"account": "acme-1"}, {"account": account}
        caller = gateway.caller("both")
        return probe.file(caller, "bank", "get_account", asked, "get_account", watched).id

    assert watching("acme-1") == watching("acme-1") != watching("acme-2")
    assert Operation.objects.count() == 2


def test_the_agent_is_told_of_an_undo_once_it_has_run(configure, agent, set_limit, run, undo_of):
    configure()
    change = run(set_limit(5, counterseal_key="k"))
    inverse = undo_of(change)
    assert "undone" not in agent.get(change.id)

    run(inverse)

    [listed] = agent.call("list_operations").data["operations"]
    for told in (agent.get(change.id), listed, set_limit(5, counterseal_key="k").envelope):
        assert (told["status"], told["undone"]["by"]) == ("verified", "operator")
        assert "undone" in told["next"] and "Done" not in told["next"]
        assert inverse.id not in str(told)


@pytest.mark.parametrize("flaw", ["ignored", "edited"])
def test_an_undo_that_did_not_restore_the_state_undoes_nothing(
    gateway, bank, configure, agent, set_limit, run, undo_of, flaw
):
    configure()
    change = run(set_limit(5))
    inverse = undo_of(change)
    if flaw == "ignored":
        bank.fault("set_limit", "do_nothing")
    else:
        edits.edit(gateway.caller("approver"), inverse.id, inverse.digest, {"limit": 6})
    run(inverse)

    assert "undone" not in agent.get(change.id)
    assert review.actions(gateway.caller("operator"), gateway.operation(change.id)).undo
    run(undo_of(change))
    assert bank.limit("acme-1") == 1000


def test_undoing_an_undo_puts_the_change_back_in_force(
    gateway, bank, configure, agent, set_limit, run, undo_of
):
    configure()
    change = latest = run(set_limit(5))
    listed = Operation.objects.filter(pk=change.id).filter
    for limit in (1000, 5, 1000, 5):
        latest = run(undo_of(latest))
        assert bank.limit("acme-1") == limit
        undone = limit == 1000
        assert ("undone" in agent.get(change.id)) == listed(undos.is_undone()).exists() == undone

    assert review.actions(gateway.caller("operator"), gateway.operation(change.id)).undo
    run(undo_of(change))
    assert bank.limit("acme-1") == 1000
