"""The objects of a manifest, however it is written."""

from collections.abc import Iterator
from typing import Any

import orjson

from approvals.types import Json
from gateway.config import safejson, safeyaml
from gateway.config.text import Unreadable

from ..rehearsals import Rejected, TooMuch

MAX_OBJECTS = 50
# Reading YAML takes about a second for each 100,000.
MAX_YAML_CHARACTERS = 500_000


def objects(manifest: Any) -> list[Json]:
    """Raises Rejected."""
    found = list(_flattened(_documents(manifest) if isinstance(manifest, str) else manifest, {}))
    if len(found) > MAX_OBJECTS:
        raise TooMuch(f"A manifest may hold {MAX_OBJECTS} objects.")
    try:
        orjson.dumps(found)
    except orjson.JSONEncodeError:
        raise Rejected("The manifest holds a number or a character that JSON cannot.") from None
    for number, each in enumerate(found, 1):
        if not all(isinstance(each.get(key), str) for key in ("apiVersion", "kind")):
            raise Rejected(f"Object {number} of the manifest needs an apiVersion and a kind.")
        if not (isinstance(each.get("metadata"), dict) and each["metadata"].get("name")):
            raise Rejected(f"Object {number} of the manifest needs a metadata.name.")
    return found


def _documents(text: str) -> Any:
    text = text.lstrip("\ufeff")
    try:
        return safejson.load(text)
    except Unreadable:
        if len(text) > MAX_YAML_CHARACTERS:
            raise TooMuch(f"YAML may have {MAX_YAML_CHARACTERS:,} characters. Give JSON.") from None
    try:
        return safeyaml.load_all(text)
    except Unreadable as error:
        raise Rejected(f"The manifest is not valid YAML: {error}") from None


def _flattened(value: Any, inherited: Json) -> Iterator[Json]:
    if isinstance(value, list):
        for item in value:
            yield from _flattened(item, inherited)
    elif isinstance(value, dict) and _is_a_list(value):
        # The items of a ConfigMapList, as the server gives one, do not repeat their kind.
        kind = value["kind"].removesuffix("List")
        told = {"apiVersion": value.get("apiVersion"), "kind": kind} if kind else {}
        yield from _flattened(value["items"], told)
    elif isinstance(value, dict):
        yield {**inherited, **value}
    elif value is not None:
        raise Rejected("A manifest holds Kubernetes objects, and this one holds something else.")


def _is_a_list(value: Json) -> bool:
    """A custom kind may be called AllowList, and then has a name."""
    kind, metadata = value.get("kind"), value.get("metadata")
    named = isinstance(metadata, dict) and "name" in metadata
    listing = isinstance(kind, str) and kind.endswith("List")
    return listing and isinstance(value.get("items"), list) and (kind == "List" or not named)
