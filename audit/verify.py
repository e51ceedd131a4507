"""Check a chain in one pass and constant memory. Needs no database and no secret."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from audit import lines, merkle
from audit.errors import Invalid
from audit.notes import TreeHead

Fault = Literal["changed", "removed", "reordered", "inserted", "cut", "rewritten"]


class Broken(Invalid):
    """`seq` is the first event that cannot be trusted."""

    def __init__(self, seq: int, fault: Fault, message: str) -> None:
        super().__init__(message)
        self.seq, self.fault = seq, fault


@dataclass(frozen=True)
class Report:
    events: int
    attested: int  # how many of them a checkpoint covers
    head: str


def verify(source: Iterable[bytes], checkpoints: Iterable[TreeHead] = ()) -> Report:
    waiting = sorted((c for c in checkpoints if c.size), key=lambda c: c.size, reverse=True)
    tree, attested, seq, head = merkle.Frontier(), 0, 0, lines.GENESIS
    for event in follow(source):
        seq, head = event["seq"], event["hash"]
        if waiting:
            tree.add(bytes.fromhex(head))
        while waiting and waiting[-1].size == seq:
            if waiting.pop().root != tree.root():
                first = min(attested + 1, seq)
                raise Broken(
                    first,
                    "rewritten",
                    f"The history was rewritten: event {first} to event {seq} form a chain, "
                    "but not the one that the checkpoint signed.",
                )
            attested = seq
    if waiting:
        raise Broken(
            seq + 1,
            "cut",
            f"The tail was cut: event {seq + 1} is missing. "
            f"A checkpoint covers {waiting[0].size} events.",
        )
    return Report(seq, attested, head)


def follow(
    source: Iterable[bytes], seq: int = 0, head: str = lines.GENESIS
) -> Iterator[dict[str, Any]]:
    """The events after number `seq`, for as long as each continues the one before."""
    rest = (line for line in source if len(line) > lines.MAX_BYTES or line.strip())
    for line in rest:
        seq += 1
        try:
            event = lines.parse(line)
        except Invalid as flaw:
            if _continues(_next(rest), seq, head):
                raise _inserted(seq) from None
            raise Broken(seq, "changed", f"Event {seq} was changed: {flaw}.") from None
        if not _continues(event, seq, head):
            raise _diagnose(event, seq, head, rest)
        head = event["hash"]
        yield event


def _diagnose(event: dict[str, Any], seq: int, head: str, rest: Iterator[bytes]) -> Broken:
    """Reads on, to tell why a sound event does not belong where `seq` was due."""
    found, after = event["seq"], _next(rest)
    if 0 < found == seq - 1:
        return Broken(found, "inserted", f"Event {found} was inserted: two bear that number.")
    if found < seq or (_continues(after, seq, head) and found != seq + 1):
        return _inserted(seq)
    if found > seq:
        if _continues(after, seq, head) or any(_continues(_read(x), seq, head) for x in rest):
            return Broken(
                seq, "reordered", f"Event {seq} was reordered: it comes after event {found}."
            )
        return Broken(seq, "removed", f"Event {seq} was removed: event {found} is in its place.")
    if seq == 1 or (after and not _continues(after, seq + 1, event["hash"])):
        return Broken(seq, "changed", f"Event {seq} was changed and given a fresh hash.")
    return Broken(
        seq - 1,
        "changed",
        f"Event {seq - 1} was changed and given a fresh hash, or all from event {seq} on "
        "were replaced: the two do not link.",
    )


def _inserted(seq: int) -> Broken:
    return Broken(seq, "inserted", f"A line was inserted before event {seq}.")


def _continues(event: dict[str, Any] | None, seq: int, head: str) -> bool:
    return event is not None and event["seq"] == seq and event.get("prev") == head


def _next(rest: Iterator[bytes]) -> dict[str, Any] | None:
    return _read(next(rest, b""))


def _read(line: bytes) -> dict[str, Any] | None:
    with suppress(Invalid):
        return lines.parse(line)
    return None
