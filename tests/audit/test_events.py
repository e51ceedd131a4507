import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from audit import canonical, chain, digests, events, fields, lines, stored, verify
from audit.commitments import Terms
from audit.models import Event

from . import outsider
from .helpers import ROOT, fill, rehashed, shared, stored_events


@pytest.mark.parametrize("name", ["arrays", "french", "structures", "unicode", "values", "weird"])
def test_canonical_json_matches_the_published_vectors(name):
    value = json.loads((shared("rfc8785") / "input" / f"{name}.json").read_bytes())
    assert canonical.dumps(value) == (shared("rfc8785") / "output" / f"{name}.json").read_bytes()


@settings(derandomize=True, deadline=None, database=None)
@given(st.text(st.characters(exclude_categories=())), st.integers(1 - 2**53, 2**53 - 1))
def test_the_quick_encoding_of_any_event_is_canonical(text, number):
    draft = events.draft("w", "call", tool=text, rules=[text], count=number, attempted=text)
    assert lines.encode(draft) == canonical.dumps(draft)


def test_a_field_outside_the_allow_list_is_refused_even_when_empty():
    with pytest.raises(TypeError, match="arguments"):
        events.draft("w", "call", arguments=None)


@pytest.mark.parametrize(
    "given", [{"actor": {"email": "a@b.c"}}, {"resources": "one"}, {"count": 1.5}, {"count": True}]
)
def test_a_value_of_the_wrong_shape_is_refused_by_name(given):
    with pytest.raises(TypeError, match=next(iter(given))):
        events.draft("w", "call", **given)


@pytest.mark.parametrize("kind", ["", "Call", "a b", "a.", "call\n", "x" * 65])
def test_a_kind_must_be_a_dotted_label(kind):
    with pytest.raises(ValueError, match="kind"):
        events.draft("w", kind)


def test_values_that_may_be_personal_are_kept_only_as_searchable_digests():
    mail = "ada@example.com"
    draft = events.draft("w", "call", resources=[mail], attempted=mail, observed={"to": mail})
    assert mail not in json.dumps(draft)
    assert draft["resources"] == [digests.keyed("w", "resource", mail)]
    others = {draft["attempted"], digests.keyed("other", "resource", mail), *draft["resources"]}
    assert len(others) == 3


def test_a_state_without_a_canonical_form_can_still_be_recorded():
    states = [{"n": 2**70}, {"n": 2**70 + 1}, {"n": float("nan")}, "\ud800"]
    assert len({events.draft("w", "call", observed=state)["observed"] for state in states}) == 4


def test_the_largest_possible_event_fits_on_a_line():
    worst = "\x01" * 1000
    given = {}
    for name, store in fields.ALLOWED.items():
        given[name] = {fields._names: [worst] * 1000, fields._number: 2**53 - 1}.get(store, worst)
    given["resources"] = map(str, range(20_000))
    assert len(lines.encode(events.draft("w", "call", **given))) < lines.MAX_BYTES - 1000


def test_the_specification_lists_every_field_and_its_example_is_sound():
    doc = (ROOT / "docs/audit-formats.md").read_text()
    assert [name for name in fields.ALLOWED if f"`{name}`" not in doc] == []
    example = json.loads(re.search(r"```json\n(.*)\n", doc)[1])
    assert outsider.event_hash(example).hex() == rehashed(example)["hash"]


def test_opening_one_value_gives_no_salt_for_another():
    terms = Terms("salt", {}, {"a": 1, "b": 1}, 1)
    edited = Terms("salt", {}, {"a": 2, "b": 1}, 1)
    openings = [*map(terms.open_argument, "ab"), terms.open_before(), edited.open_argument("a")]
    assert len({opening.salt for opening in openings}) == 4
    assert terms.digest() != edited.digest() != Terms("other", {}, edited.arguments, 1).digest()


@pytest.mark.django_db
def test_each_workspace_has_a_chain_of_its_own():
    fill(300, "one")
    fill(2, "two")
    events.record("one", "call", class_="read", hash="h", code=None, operation="op\x00")
    assert verify.verify(stored.checked_lines(stored.of("one"))).events == 301
    assert verify.verify(stored.checked_lines(stored.of("two"))).events == 2
    last = stored_events(workspace="one")[-1]
    assert (last["class"], last["content_hash"], "code" in last) == ("read", "h", False)


@pytest.mark.django_db
def test_a_draft_cannot_enter_another_workspaces_chain():
    with pytest.raises(ValueError, match="another workspace"):
        chain.append("one", [events.draft("two", "call")])


@pytest.mark.django_db
def test_an_event_is_undone_with_its_transaction_and_leaves_no_gap():
    with chain.writing("default"):
        events.record("default", "kept")
        with pytest.raises(RuntimeError), chain.writing("default"):
            events.record("default", "undone")
            raise RuntimeError
        events.record("default", "kept")
    assert list(Event.objects.order_by("seq").values_list("seq", "kind")) == [
        (1, "kept"),
        (2, "kept"),
    ]
