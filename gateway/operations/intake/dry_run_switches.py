"""Whether a dry run's switch will reach the target, whatever else the agent has sent."""

import unicodedata
from collections.abc import Iterator
from typing import Any

from approvals.places import Place, leaves
from approvals.types import Json
from gateway.connectors.http import requests

# Servers drop in silence the parameters of a query or a form beyond some number: 100 at the least.
MOST_PARAMETERS = 100


def are_safe(switches: Json, arguments: Json, binding: Json | None) -> bool:
    """`arguments` are the call's own, without the switches laid over them."""
    places = [place for place, _ in leaves(switches)]
    own = {place[:depth] for place in places for depth in range(1, len(place) + 1)}
    names = {_folded(place[-1]) for place in places}
    holders = {(place[:-1], _folded(place[-1])) for place in own}
    for place, value in _fields(arguments):
        name = _folded(place[-1])
        if place not in own and (name in names or (place[:-1], name) in holders):
            return False  # A target may take it for the switch, and let it win.
        if place in own and place not in places and not isinstance(value, dict | None):
            return False  # Such as a JSON patch, which has no room for it.
    return not (binding and _may_be_crowded_out(places, arguments, binding))


def _may_be_crowded_out(places: list[Place], arguments: Json, binding: Json) -> bool:
    if requests.is_json(binding.get("media_type") or ""):
        if all(place[0] == "body" for place in places):
            return False
        arguments = {name: value for name, value in arguments.items() if name != "body"}
    return _count(arguments) + len(places) > MOST_PARAMETERS


def _count(value: Any) -> int:
    if not isinstance(value, dict | list):
        return 1
    return sum(map(_count, value.values() if isinstance(value, dict) else value))


def _fields(value: Any, above: Place = ()) -> Iterator[tuple[Place, Any]]:
    """Every named value, at any depth."""
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _fields(item, (*above, str(index)))
    elif isinstance(value, dict):
        for name, item in value.items():
            yield (*above, name), item
            yield from _fields(item, (*above, name))


def _folded(name: str) -> str:
    """Go ignores case, protobuf takes `dry_run` for `dryRun`, and PHP `dry.run` and `dry_run[]`."""
    plain = unicodedata.normalize("NFKC", name).casefold().lstrip("[").partition("[")[0]
    return "".join(filter(str.isalnum, plain))
