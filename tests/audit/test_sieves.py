import pytest

from audit import chain, checkpoints, digests, events, sieves, stored
from audit.models import Sieve
from audit.search import Search

pytestmark = pytest.mark.django_db

LEDGER = (1, 8, 9, 24, 42)


@pytest.fixture(autouse=True)
def signed(monkeypatch):
    """Five whole blocks of eight events, and three more."""
    monkeypatch.setattr(sieves, "BLOCK", 8)
    drafts = [
        events.draft(
            "sieved",
            "call",
            resources=["ledger" if seq in LEDGER else f"file-{seq}"],
            approvers=["usr_ann"] if seq in (24, 33) else None,
            operator="usr_ann" if seq == 2 else "usr_bob",
        )
        for seq in range(1, 44)
    ]
    chain.append("sieved", drafts)
    checkpoints.issue("sieved")


def digest(resource):
    return digests.keyed("sieved", "resource", resource)


def found(**filters):
    return tuple(Search(**filters).events("sieved").order_by("seq").values_list("seq", flat=True))


def test_a_search_reads_only_the_blocks_that_name_what_it_seeks():
    read = stored.of("sieved").filter(sieves.where("sieved", [digest("file-20")]))
    assert sorted(event.seq for event in read) == [*range(17, 25), 41, 42, 43]


def test_every_match_is_found_at_the_edges_of_blocks_and_after_the_last():
    assert found(resource=digest("ledger")) == LEDGER
    assert found(person="usr_ann") == (2, 24, 33)
    assert found(person="usr_ann", resource=digest("ledger")) == (24,)
    assert found(resource=digest("nothing")) == ()


def test_a_sieve_that_was_emptied_moved_or_deleted_hides_nothing():
    Sieve.objects.filter(block=0).update(marks=b"")
    Sieve.objects.filter(block__in=(1, 2)).delete()
    Sieve.objects.filter(block=3).update(block=2)
    assert found(resource=digest("ledger")) == LEDGER
