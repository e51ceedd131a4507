"""A schema for arguments as agents give them, from the one for arguments as they are sent.

Each result accepts at least all that it must. The gate checks against the target's own as well.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from approvals.places import Place
from approvals.types import Json
from gateway.policy.refusals import Refusal

from . import composition, patterns
from .composition import DEPENDENCIES, Change, Editor, mapping

_ABOUT_OTHERS = ("additionalProperties", "unevaluatedProperties")
_ABOUT_NAMES = {"maxProperties", "propertyNames", "patternProperties", "const", "enum"}


def without_need_for(schema: Json, places: Iterable[tuple[Place, bool]]) -> Json:
    """The field at each place is filled in later. With True, it is hidden as well."""
    editor = Editor(schema)
    for place, hide in places:
        editor.edit(_filled_later(editor, place, hide), place[:1])
    return editor.result()


def _filled_later(editor: Editor, place: Place, hide: bool) -> Change:
    name, below = place[0], place[1:]

    def in_a_parent(node: Json) -> None:
        if name in (fields := mapping(node, "properties")):
            inner = editor.edited(fields[name], _filled_later(editor, below, hide), below[:1])
            node["properties"] = {**fields, name: inner}

    def here(node: Json) -> None:
        _respell(node, {name: None})
        if brought := mapping(node, "dependentSchemas").get(name):  # It may declare fields.
            node["allOf"] = [*node.get("allOf", ()), {"anyOf": [brought, {}]}]
        if node.get("minProperties"):
            node["minProperties"] -= 1
        if hide and name in (fields := mapping(node, "properties")):
            node["properties"] = {key: each for key, each in fields.items() if key != name}

    return in_a_parent if below else here


def with_names(schema: Json, renamed: Mapping[str, str], ours: Json) -> Json:
    """With some arguments under other names, and with `ours`, which the gate takes out."""
    if renamed or (ours and not _is_plain(schema)):
        editor = Editor(schema, opens=True)
        editor.edit(lambda node: _rename(node, renamed, ours), ours)
        schema = editor.result()
    return {**schema, "properties": {**mapping(schema, "properties"), **ours}} if ours else schema


def _is_plain(schema: Json) -> bool:
    alone = len(list(composition.in_place(schema, schema))) == 1
    return alone and _ABOUT_NAMES.isdisjoint(schema)


def _rename(node: Json, renamed: Mapping[str, str], ours: Json) -> None:
    _respell(node, {**renamed, **dict.fromkeys(ours)})
    for keyword in (k for k in ("properties", *DEPENDENCIES) if mapping(node, k)):
        named = node[keyword].items()
        node[keyword] = {renamed.get(name, name): each for name, each in named if name not in ours}
    added: Json = {}
    if any(node.get(keyword, True) not in (True, {}) for keyword in _ABOUT_OTHERS):
        added = {name: {"type": each["type"]} for name, each in ours.items()}
    new = [*renamed.values(), *ours]
    if by_pattern := mapping(node, "patternProperties"):
        added |= {name: {} for name in renamed.values()}
        hit = [pattern for pattern in by_pattern if _may_match(pattern, new)]
        node["patternProperties"] = by_pattern | {pattern: {} for pattern in hit}
    if added:
        fields = mapping(node, "properties")
        node["properties"] = {**fields, **{k: v for k, v in added.items() if k not in fields}}
    if "propertyNames" in node:
        node["propertyNames"] = {"anyOf": [node["propertyNames"], {"enum": new}]}
    if "maxProperties" in node:
        node["maxProperties"] += len(ours)
    for keyword in ("const", "enum"):
        node.pop(keyword, None)


def _may_match(pattern: str, names: list[str]) -> bool:
    try:
        with patterns.rationed():
            return any(patterns.matches(pattern, name) for name in names)
    except Refusal:  # One costly pattern must not fail the whole list of tools.
        return True


def _respell(node: Json, names: Mapping[str, str | None]) -> None:
    """In the lists of required fields. None takes a name out."""

    def respelt(listed: Any) -> Any:
        if not isinstance(listed, list):
            return listed
        texts = (name for name in listed if isinstance(name, str))
        return [new for name in texts if (new := names.get(name, name)) is not None]

    if "required" in node:
        node["required"] = respelt(node["required"])
    for keyword in (k for k in DEPENDENCIES if mapping(node, k)):
        node[keyword] = {name: respelt(each) for name, each in node[keyword].items()}
