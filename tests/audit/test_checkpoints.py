import pytest
from django.db import connection

from audit import checkpoints, lines, merkle, stored
from audit.errors import Invalid
from audit.models import Checkpoint
from audit.tree import StoredTree

from . import outsider
from .helpers import fill, stored_events
from .unguarded import unguarded

pytestmark = pytest.mark.django_db


def leaves():
    return [bytes.fromhex(event["hash"]) for event in stored_events()]


def signed(checkpoint):
    return outsider.open_checkpoint(checkpoint.note, str(checkpoints.signer("default").public))


def test_each_checkpoint_signs_the_root_of_all_events_so_far():
    for count in (0, 1, 254, 1, 1, 700, 67, 300):
        fill(count)
        assert signed(checkpoints.issue("default")) == (len(leaves()), outsider.root(leaves()))
    every, subtrees = leaves(), StoredTree("default").subtree
    for size in (257, 1024, len(every)):
        for index in (0, 255, 256, size - 1):
            proof = merkle.inclusion_proof(index, size, subtrees)
            proven = outsider.root_by_proof(every[index], index, size, proof)
            assert proven == outsider.root(every[:size])


def test_a_checkpoint_rehashes_only_the_new_events(monkeypatch):
    fill(3000)
    first = checkpoints.issue("default")
    assert checkpoints.issue("default") == first
    fill(2)
    hashed, parent = [], merkle.parent
    monkeypatch.setattr(merkle, "parent", lambda *pair: hashed.append(pair) or parent(*pair))
    assert checkpoints.issue("default").size == 3002
    assert len(hashed) < 300


def test_a_signer_that_is_overtaken_still_stores_a_sound_tree(monkeypatch):
    fill(600)
    read = stored.checked_lines

    def overtaken(events, after):
        monkeypatch.undo()
        with monkeypatch.context() as patch:
            patch.setattr("audit.chain.head", lambda workspace: (300, ""))
            checkpoints.issue("default")
        return read(events, after)

    monkeypatch.setattr(stored, "checked_lines", overtaken)
    checkpoints.issue("default")
    fill(1)
    assert signed(checkpoints.issue("default")) == (601, outsider.root(leaves()))
    assert sorted(Checkpoint.objects.values_list("size", flat=True)) == [300, 600, 601]


@pytest.mark.parametrize(
    "tampering",
    [
        "DELETE FROM audit_event WHERE seq >= 299",
        "DELETE FROM audit_event WHERE seq = 303",
        "UPDATE audit_event SET line = replace(line, 'call', 'cull') WHERE seq = 302",
        f"UPDATE audit_node SET hash = '{lines.GENESIS}'",
        "DELETE FROM audit_node",
        "UPDATE audit_checkpoint SET note = replace(note, '300', '299')",
    ],
)
def test_nothing_is_signed_over_a_chain_that_was_tampered_with(tampering):
    fill(300)
    checkpoints.issue("default")
    fill(5)
    with unguarded():
        connection.cursor().execute(tampering)
    with pytest.raises(Invalid):
        checkpoints.issue("default")
    assert Checkpoint.objects.count() == 1
