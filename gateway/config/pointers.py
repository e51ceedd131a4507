"""JSON pointers, as a `$ref` writes them."""

from typing import Any

from referencing import Registry, Resource
from referencing.exceptions import Unresolvable


def resolve(document: Any, reference: str) -> Any:
    """`reference` is `#`, or begins with `#/`. Raises LookupError if it leads nowhere."""
    try:
        return Resource.opaque(document).pointer(reference[1:], Registry().resolver()).contents
    except (Unresolvable, TypeError, ValueError):
        raise LookupError(reference) from None
