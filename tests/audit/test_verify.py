import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from audit import files, lines, notes
from audit.errors import Invalid
from audit.verify import Broken, verify

from . import outsider
from .helpers import as_lines, chained, rehashed

EVENTS = chained({"kind": "call", "tool": f"caf\xe9\u2028{n}"} for n in range(10))
EXPORT = b"".join(as_lines(EVENTS))
SIGNER = notes.Signer("example/log", b"s" * 32)
fuzz = settings(derandomize=True, deadline=None, database=None, max_examples=300)


def head(size):
    leaves = [bytes.fromhex(event["hash"]) for event in EVENTS[:size]]
    return notes.TreeHead("example/log", size, outsider.root(leaves))


def read(data):
    return files.read_lines(io.BufferedReader(io.BytesIO(data)))


def verdict(source, *heads):
    with pytest.raises(Broken) as caught:
        verify(source, heads)
    assert f"vent {caught.value.seq}" in str(caught.value)
    return caught.value.fault, caught.value.seq


def replaced(seq, *others):
    return as_lines([*EVENTS[: seq - 1], *others, *EVENTS[seq:]])


def test_a_whole_chain_passes_and_says_how_much_is_attested():
    report = verify(read(EXPORT), [head(7), head(0), head(3), head(7)])
    assert (report.events, report.attested, report.head) == (10, 7, EVENTS[-1]["hash"])


@pytest.mark.parametrize("seq", [1, 2, 5, 9])
def test_the_first_bad_event_is_named_with_what_happened_to_it(seq):
    event, following = EVENTS[seq - 1], EVENTS[seq]
    assert verdict(replaced(seq, {**event, "tool": "x"})) == ("changed", seq)
    assert verdict(replaced(seq, {**event, "added": 1})) == ("changed", seq)
    assert verdict(replaced(seq, rehashed(event, tool="x"))) == ("changed", seq)
    assert verdict(replaced(seq, rehashed(event, prev="1" * 64))) == ("changed", seq)
    assert verdict(replaced(seq)) == ("removed", seq)
    assert verdict(replaced(seq) + as_lines([event])) == ("reordered", seq)
    swapped = [*EVENTS[: seq - 1], following, event, *EVENTS[seq + 1 :]]
    assert verdict(as_lines(swapped)) == ("reordered", seq)
    assert verdict(replaced(seq, event, event)) == ("inserted", seq)
    assert verdict(replaced(seq, rehashed(event, tool="x"), event)) == ("inserted", seq)
    assert verdict(replaced(seq, {"forged": True}, event)) == ("inserted", seq)


def test_only_a_checkpoint_reveals_a_cut_tail():
    assert verify(as_lines(EVENTS[:6])).events == 6
    assert verdict(as_lines(EVENTS[:6]), head(7)) == ("cut", 7)


def test_only_a_checkpoint_reveals_a_rewritten_history_and_several_narrow_it_down():
    forged = as_lines(chained([*EVENTS[:5], {"kind": "innocent"}, *EVENTS[6:]]))
    assert verify(forged).events == 10
    assert verdict(forged, head(8)) == ("rewritten", 1)
    assert verdict(forged, head(8), head(4)) == ("rewritten", 5)


def test_a_repeated_name_cannot_show_a_reader_another_value():
    tampered = EXPORT.replace(b'{"hash"', b'{"kind":"forged","hash"', 1)
    assert verdict(read(tampered)) == ("changed", 1)


def test_an_unknown_format_is_refused():
    with pytest.raises(Broken, match="format 1"):
        verify(as_lines([rehashed(EVENTS[0], v=2)]))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_an_export_reads_the_same_however_it_was_saved(encoding):
    spaced = [json.dumps(dict(reversed(e.items())), ensure_ascii=False) for e in EVENTS]
    assert verify(read("\r\n".join([*spaced, "", ""]).encode(encoding)), [head(10)]).events == 10
    note = SIGNER.sign(head(3).text).replace("\n", "\r\n").encode(encoding)
    text = files.read_text(io.BytesIO(note), 4096, "checkpoint")
    assert notes.open_checkpoints(text, SIGNER.public) == [head(3)]


@pytest.mark.parametrize("filler", [b"x", b" "])
def test_an_endless_line_is_refused_without_being_read(filler):
    source = io.BytesIO(EXPORT + filler * (3 * lines.MAX_BYTES))
    reader = io.BufferedReader(source)
    with pytest.raises(Broken, match=r"Event 11 .* longer"):
        verify(files.read_lines(reader))
    assert source.tell() < 2 * lines.MAX_BYTES


@pytest.mark.parametrize(
    "line",
    [b"[" * 100_000, b"[" * 500 + b"]" * 500, b"null", b'{"seq":1,"v":1}', b"\xff", b"9" * 9000],
    ids=range(6),
)
def test_a_hostile_line_is_a_bad_event(line):
    assert verdict(read(line)) == ("changed", 1)


@fuzz
@given(st.integers(0, len(EXPORT) - 1), st.integers(0, 40), st.binary(max_size=8))
def test_no_damage_crashes_the_parser_or_passes_with_other_content(start, length, junk):
    damaged = EXPORT[:start] + junk + EXPORT[start + length :]
    try:
        verify(read(damaged), [head(10)])
    except Broken:
        return
    assert [json.loads(line) for line in damaged.split(b"\n") if line.strip()] == EVENTS


@fuzz
@given(
    st.sampled_from(["seq", "v", "prev", "kind"]),
    st.recursive(st.none() | st.booleans() | st.floats() | st.text(), st.lists, max_leaves=4),
)
def test_no_value_under_a_fresh_hash_crashes_the_verifier(name, value):
    assert verdict(replaced(3, rehashed(EVENTS[2], **{name: value})))[1] == 3


@fuzz
@given(st.integers(0, 190), st.integers(0, 5), st.text(max_size=3))
def test_no_damage_to_a_checkpoint_crashes_or_changes_what_it_says(start, length, junk):
    note = SIGNER.sign(head(3).text)
    try:
        heads = notes.open_checkpoints(note[:start] + junk + note[start + length :], SIGNER.public)
    except Invalid:
        return
    assert heads == [head(3)]


def test_a_witnesss_signature_is_ignored_but_is_no_substitute():
    witnessed = notes.Signer("example/log", b"w" * 32).sign(head(3).text)
    both = witnessed + SIGNER.sign(head(3).text).split("\n\n")[1]
    assert notes.open_checkpoints(both + both, SIGNER.public) == [head(3), head(3)]
    with pytest.raises(Invalid, match="not signed by this key"):
        notes.open_checkpoints(witnessed, SIGNER.public)


def test_another_logs_checkpoint_is_refused_even_under_our_signature():
    note = SIGNER.sign(notes.TreeHead("other/log", 3, head(3).root).text)
    with pytest.raises(Invalid, match="not a checkpoint of this key"):
        notes.open_checkpoints(note, SIGNER.public)
