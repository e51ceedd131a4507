"""A definition's values as HTML, with what changed and what the scanner found marked."""

from dataclasses import dataclass
from itertools import pairwise

from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

from approvals.preview.matching import shared_start
from gateway.catalog.review import Entry, Line
from gateway.catalog.scanner import Finding
from gateway.console.templatetags.counterseal import visible

_PROMINENT = {("description",), ("text",)}


@dataclass(frozen=True)
class Row:
    where: str
    old: SafeString | None  # only where it differs
    new: SafeString | None
    changed: bool = False


@dataclass(frozen=True)
class Card:
    entry: Entry
    shown: list[Row]
    folded: list[Row]


def card(entry: Entry) -> Card:
    """Whatever changed or has a finding is in view. The rest is a click away."""
    shown: list[Row] = []
    folded: list[Row] = []
    for line in entry.lines:
        if line.path == ("name",) and not entry.findings:
            continue
        found = [finding for finding in entry.findings if finding.path == line.path]
        prominent = line.changed if entry.change == "changed" else line.path in _PROMINENT
        (shown if found or prominent else folded).append(_row(entry, line, found))
    return Card(entry, shown, folded)


def _row(entry: Entry, line: Line, found: list[Finding]) -> Row:
    old, new = line.old, line.new
    found = [finding for finding in found if finding.text == new]
    if entry.change != "changed" or not line.changed:
        return Row(line.where, None, _marked(new if new is not None else old or "", found))
    start = shared_start(old or "", new or "")
    end = shared_start((old or "")[start:][::-1], (new or "")[start:][::-1])
    return Row(
        line.where,
        None if old is None else _marked(old, [], "del", range(start, len(old) - end)),
        None if new is None else _marked(new, found, "ins", range(start, len(new) - end)),
        changed=True,
    )


def _marked(
    text: str, found: list[Finding], tag: str = "", changed: range = range(0)
) -> SafeString:
    cuts = {0, len(text), changed.start, changed.stop}
    cuts.update(edge for finding in found for edge in (finding.start, finding.end))
    pieces = []
    for start, end in pairwise(sorted(cuts)):
        piece = visible(text[start:end])
        if severities := {f.severity for f in found if f.start <= start < f.end}:
            piece = format_html('<mark class="{}">{}</mark>', min(severities), piece)
        pieces.append(format_html("<{0}>{1}</{0}>", tag, piece) if start in changed else piece)
    return mark_safe("".join(pieces))  # noqa: S308 - `visible` escapes
