"""Which blocks of events name a person or a resource, so that a search can skip the rest.

They are made after signing, so no call waits for them. A block whose sieve is missing or does
not bear our seal is searched in full: changing this table cannot hide an event.
"""

import zlib
from collections.abc import Iterator, Sequence
from hashlib import sha256

import orjson
from django.db.models import Q

from audit import digests, stored
from audit.models import Sieve

from .fields import PERSONS

BLOCK = 4096
# With more, matches are so dense that a plain scan soon fills a page.
MAX_STRETCHES = 100

_LISTED = ("approvers", "resources")


def extend(workspace: str, size: int) -> None:
    """Give a sieve to each whole block among the first `size` events."""
    have = set(Sieve.objects.filter(workspace=workspace).values_list("block", flat=True))
    for block in sorted(set(range(size // BLOCK)) - have):
        events = stored.of(workspace).filter(seq__range=(block * BLOCK + 1, (block + 1) * BLOCK))
        lines = events.values_list("line", flat=True).iterator(stored.BATCH)
        try:
            marks = b"".join(sorted({_mark(name) for line in lines for name in _named(line)}))
        except (ValueError, TypeError, AttributeError):
            continue  # Damaged, which `verify` reports.
        seal = _seal(workspace, block, marks)
        sieve = Sieve(workspace=workspace, block=block, marks=marks, seal=seal)
        Sieve.objects.bulk_create([sieve], ignore_conflicts=True)


def where(workspace: str, names: Sequence[str]) -> Q:
    """The stretches of the chain in which an event may name all of these."""
    wanted = [_mark(name) for name in names]
    sieves = Sieve.objects.filter(workspace=workspace).order_by("block")
    # The first is for rows slipped in below number 1.
    stretches, start = [Q(seq__lt=1)], 1
    for block, marks, seal in sieves.values_list("block", "marks", "seal").iterator(100):
        marks = bytes(marks)
        if all(mark in marks for mark in wanted) or seal != _seal(workspace, block, marks):
            continue
        if start <= block * BLOCK:
            stretches.append(Q(seq__range=(start, block * BLOCK)))
        start = (block + 1) * BLOCK + 1
    if start == 1 or len(stretches) > MAX_STRETCHES:
        return Q()
    return Q(*stretches, Q(seq__gte=start), _connector=Q.OR)


def _named(line: str) -> Iterator[str]:
    event = orjson.loads(line)
    yield from (event[name] for name in PERSONS if name in event)
    yield from (item for name in _LISTED for item in event.get(name, ()))


def _mark(name: str) -> bytes:
    return zlib.crc32(name.encode()).to_bytes(4)


def _seal(workspace: str, block: int, marks: bytes) -> str:
    return digests.keyed(workspace, "sieve", f"{BLOCK} {block} {sha256(marks).hexdigest()}")
