"""Keeping the start quick."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def lasting() -> Iterator[None]:
    """What start-up makes lives as long as the process, so the collector need never visit it.

    That shortens the start, and takes the longest pauses out of later calls.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(10_000)  # The usual 700 objects are those of one call in flight.
        gc.enable()
