"""A review's values, arranged for the page."""

from dataclasses import dataclass, replace
from typing import Any

from django.utils.translation import gettext as _

from approvals.models import Operation
from approvals.preview import Comparison, compare, fields, values
from approvals.states import Status
from gateway.connectors.rehearsals import PROGRESS
from gateway.operations.reports.review import Argument, Review

# Past this, an argument that the comparison already shows starts folded.
_BRIEF_LINES, _BRIEF_CHARACTERS, _BRIEF_ROWS = 12, 800, 4
# Past this many rows, the remaining arguments are one JSON text.
_MOST_ROWS = 3 * values.MOST_ROWS


@dataclass(frozen=True)
class Row:
    path: str
    text: str
    defaulted: bool = False
    injected: bool = False
    sensitive: bool = False
    converted: bool = False
    left_out: str = ""  # why, in place of a value


@dataclass(frozen=True)
class Shown:
    name: str
    rows: list[Row]
    folded: bool


def change(review: Review) -> Comparison | None:
    if review.before is None or not review.expected or review.effect:
        return None
    # When a thing is to go, all its fields go with it, and the approver must see them.
    deleted = review.expected.get("exists") is False
    comparison = compare(review.before, review.expected, partial=not deleted)
    return replace(comparison, unnamed=[]) if review.pinned else comparison


def pinned(review: Review) -> list[tuple[str, list[str]]]:
    """What the comparison leaves out of such a call's state, with a list as its items."""
    if not (review.pinned and review.before and review.expected):
        return []
    return [
        (name, [values.text(each) for each in (value if isinstance(value, list) else [value])])
        for name, value in review.before.items()
        if name not in review.expected
    ]


def edits(review: Review) -> Comparison | None:
    """Only what differs: the call itself is shown in full further down."""
    if review.first_asked is None:
        return None
    return replace(compare(review.first_asked, review.now_asked), unchanged=[])


def discrepancy(operation: Operation, review: Review) -> Comparison | None:
    """What a mismatch or a stale approval found, against what was to be found."""
    if review.observed is None:
        return None
    if operation.status == Status.STALE and review.effect:
        counts = compare((review.before or {}).get("tables"), review.observed.get("tables"))
        return counts if counts.differs else None
    if operation.status == Status.STALE and review.before is not None:
        return compare(review.before, review.observed)
    if operation.status in (Status.MISMATCH, Status.UNKNOWN) and review.expected:
        named = {key: value for key, value in review.observed.items() if key in review.expected}
        return compare(review.expected, named)
    return None


def observed(operation: Operation, review: Review) -> list[tuple[str, str]]:
    """A rehearsed call that was stale was rolled back, and nothing was read after it."""
    if not review.effect:
        return state(review.observed)
    if operation.status == Status.STALE:
        return []
    return [
        (table, ", ".join(f"{count} {what}" for what, count in counts.items()))
        if isinstance(counts, dict)
        else (table, values.text(counts))
        for table, counts in (review.observed or {}).items()
        if table != PROGRESS
    ]


def progress(review: Review) -> list[tuple[str, str]]:
    return list((review.observed or {}).get(PROGRESS, {}).items()) if review.effect else []


def state(value: Any) -> list[tuple[str, str]]:
    return fields.rows(value) if value else []


def arguments(review: Review) -> list[Shown]:
    compared = review.expected if review.before is not None else None
    diffed = bool(review.effect and review.effect.get("objects"))
    shown, count, remaining = [], 0, {}
    for argument in review.arguments:
        badged = argument.defaulted or argument.injected or argument.sensitive
        if count >= _MOST_ROWS and not badged:
            remaining[argument.name] = argument.value
            continue
        rows = _rows(argument)
        count += len(rows)
        bulky = (
            sum(row.text.count("\n") + 1 for row in rows) > _BRIEF_LINES
            or sum(len(row.text) for row in rows) > _BRIEF_CHARACTERS
        )
        repeated = compared is not None and any(
            values.same(argument.value, part) for part in (compared, *compared.values())
        )
        # An undo's arguments are ours, and hold the rows that are shown above them.
        restores = bool(review.effect and review.undo_of and not review.edits)
        if diffed and (bulky or len(rows) > _BRIEF_ROWS):
            bulky = repeated = True
        shown.append(Shown(argument.name, rows, folded=restores or (bulky and repeated)))
    if remaining:
        name = _("(%(n)d more arguments)") % {"n": len(remaining)}
        shown.append(Shown(name, [Row(name, values.indented(remaining))], folded=False))
    if left_out := [Row(each["argument"], "", left_out=each["why"]) for each in review.left_out]:
        shown.append(Shown(_("(left out)"), left_out, folded=False))
    # A long one must not push a short one out of sight.
    return sorted(shown, key=lambda each: each.folded or _size(each) > _BRIEF_CHARACTERS)


def reply(result: Any) -> str:
    """The target's answer as text: its text blocks if it has nothing else, else all of it."""
    blocks = result.get("content") if isinstance(result, dict) else None
    if isinstance(blocks, list) and blocks and all(map(_is_text, blocks)):
        return "\n".join(block["text"] for block in blocks)
    return "" if result is None else values.indented(result)


def _is_text(block: Any) -> bool:
    return isinstance(block, dict) and isinstance(block.get("text"), str)


def _size(shown: Shown) -> int:
    return sum(len(row.text) + 40 for row in shown.rows)


def _rows(argument: Argument) -> list[Row]:
    def among(path: str, names: list[str]) -> bool:
        return any(f"{path}.".startswith((f"{name}.", f"{name}[")) for name in names)

    rows = fields.rows(argument.value, values.within("", argument.name))
    whole = len(rows) == 1
    return [
        Row(
            path,
            text,
            defaulted=bool(argument.defaulted) if whole else among(path, argument.defaulted),
            injected=bool(argument.injected) if whole else among(path, argument.injected),
            sensitive=argument.sensitive and whole,
            # A row may be part of what was converted, or hold it.
            converted=among(path, argument.converted)
            or any(among(each, [path]) for each in argument.converted),
        )
        for path, text in rows
    ]
