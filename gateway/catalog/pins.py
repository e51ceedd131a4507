"""Pins: what a person approved of a target, as text and as a hash."""

import hashlib
import json
from dataclasses import replace
from functools import lru_cache
from typing import Any

from approvals.formats import Format
from approvals.types import Json
from gateway.connectors.base import Listing

from . import meaning

_STORED = Format("listing")
# A part that is added later counts only where it is not empty, so that stored pins keep their hash.
_ALWAYS_HASHED = ("tools", "instructions", "prompts", "resources", "resource_templates")
_ABOUT_THE_READING = ("importer", "earlier")


def hash_of(value: Any) -> str:
    # Not RFC 8785, which refuses the 64-bit bounds that real schemas hold.
    text = json.dumps(value, sort_keys=True, separators=(",", ":"), check_circular=False)
    return hashlib.sha256(text.encode()).hexdigest()


def listing_hash(listing: Listing) -> str:
    """The order of keys, and of tools, makes no difference."""
    return hash_of(
        {
            part: sorted(map(hash_of, value)) if isinstance(value, list) else value
            for part, value in vars(listing).items()
            if part in _ALWAYS_HASHED or (value and part not in _ABOUT_THE_READING)
        }
    )


def hashes(listing: Listing) -> set[str]:
    """A pin with any of these hashes still describes the target."""
    return {listing_hash(each) for each in (listing, listing.earlier) if each}


def same_meaning(listing: Listing, pinned: Listing) -> bool:
    return listing_hash(pinned) in hashes(spelled_as(listing, pinned))


def spelled_as(listing: Listing, known: Listing) -> Listing:
    """Each tool whose schemas say what they said in `known` is given as it was there."""
    old = {tool["name"]: tool for tool in known.tools}
    tools = [_spelled_as(tool, old.get(tool["name"])) for tool in listing.tools]
    earlier = listing.earlier and spelled_as(listing.earlier, known)
    return replace(listing, tools=tools, earlier=earlier)


def _spelled_as(tool: Json, known: Json | None) -> Json:
    if known is None or hash_of(tool) == hash_of(known):
        return tool
    try:
        return known if meaning.of(tool) == meaning.of(known) else tool
    except RecursionError:
        return tool


def dump(listing: Listing) -> str:
    parts = {part: value for part, value in vars(listing).items() if part != "earlier"}
    return json.dumps(_STORED.dump(parts))


@lru_cache(maxsize=2)
def load(text: str) -> Listing:
    """Shared, so never change it: one approval reads an API's megabytes five times."""
    return Listing(**_STORED.load(json.loads(text))) if text else Listing(tools=[])
