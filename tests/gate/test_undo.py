from gateway.operations.actions import undo
from tests.gate.rules import ALLOW, refused


def test_undo_is_a_new_request_of_whoever_asks_through_the_same_gate(
    gateway, bank, configure, set_limit
):
    configure()
    first = set_limit(5)
    gateway.approve(first.id)
    gateway.settled(first.id)

    inverse = undo.undo(gateway.caller("operator"), first.id)

    assert (inverse.status, inverse.undo_of_id, inverse.agent) == ("pending", first.id, "browser")
    assert undo.undo(gateway.caller("operator"), first.id).id == inverse.id
    assert bank.limit("acme-1") == 5
    gateway.approve(inverse.id)
    assert gateway.settled(inverse.id)["status"] == "verified"
    assert bank.limit("acme-1") == 1000


def test_seeing_an_operation_is_no_grant_to_undo_it(gateway, bank, configure, set_limit):
    configure(ALLOW)
    first = set_limit(5)

    with refused("forbidden"):
        undo.undo(gateway.caller("admin"), first.id)
    assert bank.limit("acme-1") == 5


def test_what_did_not_run_or_has_no_inverse_cannot_be_undone(gateway, configure, set_limit, pay):
    configure()
    waiting, paid = set_limit(), pay()
    gateway.approve(paid.id)
    gateway.settled(paid.id)

    for operation in (waiting, paid):
        with refused("closed"):
            undo.undo(gateway.caller("operator"), operation.id)


def test_a_change_since_is_noticed(gateway, bank, configure, set_limit):
    configure(ALLOW)
    operation = gateway.operation(set_limit(5).id)
    assert undo.changed_since(operation) is False

    bank.change_limit("acme-1", 9)

    assert undo.changed_since(operation) is True


def test_a_second_undo_is_held_as_a_possible_duplicate(gateway, bank, configure, set_limit):
    configure(ALLOW, contracts={"set_limit": {"repeat_window": 0}})
    first = set_limit(5)
    once = undo.undo(gateway.caller("operator"), first.id)
    gateway.settled(once.id)

    twice = undo.undo(gateway.caller("operator"), first.id)

    assert (twice.status, twice.duplicate_of_id, len(bank.effects())) == ("pending", once.id, 2)
