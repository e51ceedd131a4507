"""Where a target is, for people to read. It never holds a credential."""

from dataclasses import dataclass

from gateway.config.targets import Target
from gateway.connectors.base import Listing
from gateway.connectors.registry import KINDS
from gateway.connectors.rehearsals import ADDRESS

from . import pins
from .models import TargetState
from .tools import Tool


@dataclass(frozen=True)
class Location:
    approved: str  # before any approval, as last read
    moved_to: str = ""  # where its secret leads now, if that is elsewhere


def of(settings: Target, state: TargetState) -> Location:
    """An address that is part of a secret is known only from what the target's tools say."""
    if written := settings.url or (settings.command and settings.command[0]):
        return Location(written)
    seen = named_in(pins.load(state.seen), settings)
    approved = named_in(pins.load(state.pinned), settings) or seen
    return Location(approved, seen if seen != approved else "")


def named_in(listing: Listing, settings: Target) -> str:
    if not KINDS[settings.kind].own_definitions:
        return ""
    places = {
        Tool("", settings, each).can_write: each.get("_meta", {}).get(ADDRESS, "")
        for each in listing.tools
    }
    writes, reads = places.get(True, ""), places.get(False, "")
    return str(writes) if reads in ("", writes) else f"{writes} (reads: {reads})"
