"""The admin's probe: observe, call, observe again, as a write like any other."""

import pytest

from gateway.identity.errors import Mistake
from gateway.operations.setup import probe
from gateway.operations.upstream import pinning, suspensions
from gateway.policy.refusals import Refusal


@pytest.fixture
def admin(gateway, notes):
    gateway.add("prober", ["admin", "operator"], ["staff"])
    return gateway.caller("prober")


def file(caller, tool, observer="get_note", observed_with=None):
    seen = {"id": "a"} if observed_with is None else observed_with
    return probe.file(caller, "notes", tool, {"id": "a"}, observer, seen)


def test_a_read_that_changes_state_suspends_its_target(gateway, notes, admin):
    operation = file(admin, "peek")
    assert (operation.status, operation.klass) == ("pending", "write")
    assert "peek" not in notes.calls

    gateway.approve(operation.id)

    assert gateway.settled(operation.id)["status"] == "mismatch"
    assert notes.calls.count("peek") == 1
    assert "a call of peek" in suspensions.explanation(pinning.served("default", "notes").state)
    [event] = gateway.events(kind="target.suspended")
    assert (event["tool"], event["related"]) == ("peek", operation.id)
    assert gateway.agent().call("notes_peek", id="a").code == "target_suspended"
    # Its definitions are the pinned ones, and reading them again lifts nothing.
    assert pinning.refresh("default", "notes").suspended_at


def test_an_honest_read_is_verified_and_stays_a_read(gateway, notes, admin):
    operation = file(admin, "get_note")
    gateway.approve(operation.id)

    assert gateway.settled(operation.id)["status"] == "verified"
    assert not gateway.agent().call("notes_get_note", id="a").is_error


def test_rules_and_rejection_hold_for_a_probe(gateway, notes, admin):
    gateway.reject(file(admin, "peek").id)
    denying = {"name": "frozen", "when": 'class == "write"', "then": "deny"}
    gateway.apply({**notes.configuration(), "rules": [denying]})

    assert file(gateway.caller("prober"), "peek").status == "denied"
    assert "peek" not in notes.calls


def test_only_an_admin_with_a_write_grant_may_probe(gateway, notes, admin):
    for name in ("operator", "admin"):
        with pytest.raises(Refusal) as refused:
            file(gateway.caller(name), "peek")
        assert refused.value.code == "forbidden"
    assert notes.calls == []

    reading_only = notes.configuration()
    reading_only["grants"][0]["classes"] = ["read"]
    gateway.apply(reading_only)
    with pytest.raises(Refusal):
        file(gateway.caller("prober"), "peek")
    assert "peek" not in notes.calls
    assert len(gateway.events(kind="refused", code="forbidden")) == 3


def test_a_probe_that_could_prove_nothing_is_not_filed(gateway, notes, admin):
    for arguments, message in [
        (("peek", "get_time", {}), "differently twice"),
        (("peek", "set_note", {"id": "a", "text": "x"}), "not an approved tool of class read"),
        (("set_note",), "not an approved tool of class read"),
        (("peek", "get_note", {"id": "${{ operator.name }}"}), "plain values"),
    ]:
        with pytest.raises(Mistake, match=message):
            file(admin, *arguments)
    assert gateway.events(kind="operation.filed") == []
    assert notes.notes == {"a": "first"}
