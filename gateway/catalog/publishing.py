"""A pinned definition as agents see it."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from approvals.places import Place
from approvals.types import Json
from gateway.config.contracts import PORTABLE_TOOL_NAME
from gateway.connectors.base import DERIVED_CONTRACT, HTTP_BINDING
from gateway.connectors.rehearsals import ADDRESS, ASKS

from . import composition, id_texts, reshaping
from .schemas import Unenforceable

BUILT_IN = ("get_operation", "list_operations", "cancel_operation", "execute_operation")
PLAN = "submit_plan"
# Clients add a prefix of their own, and some stop at 60 characters.
MAX_NAME = 48
# One argument with another name makes Anthropic's API refuse every tool.
_PORTABLE_ARGUMENT = re.compile(r"[A-Za-z0-9_.-]{1,64}")
_NOT_FOR_AGENTS = (DERIVED_CONTRACT, HTTP_BINDING, ASKS, ADDRESS)
OUR_ARGUMENTS: dict[str, Json] = {
    "counterseal_key": {
        "type": "string",
        "maxLength": 200,
        "description": "Optional idempotency key. Keep it the same when you retry; "
        "a new key means that you want the action done again.",
    },
    "counterseal_reason": {
        "type": "string",
        "maxLength": 2000,
        "description": "Optional. Why this is needed, in a sentence for the person who approves.",
    },
}


def name(prefix: str, tool: str) -> str:
    """A prompt's name, and the one that the first releases gave a tool."""
    whole = prefix + tool
    plain = re.sub(r"[^A-Za-z0-9_.-]", "_", whole)
    if plain == whole and 0 < len(whole) <= MAX_NAME:
        return whole
    return f"{plain[: MAX_NAME - 9]}_{_mark(whole)}"


def tool_name(prefix: str, tool: str) -> str:
    """The same name every time, whatever other tools there are."""
    whole = prefix + tool
    if PORTABLE_TOOL_NAME.fullmatch(whole):
        return whole
    plain = re.sub(r"^(?=[0-9-])|[^A-Za-z0-9_-]", "_", whole)
    return f"{plain[: MAX_NAME - 9]}_{_mark(whole)}"


def _mark(whole: str) -> str:
    return hashlib.sha256(ascii(whole).encode()).hexdigest()[:8]


def argument_names(schema: Json) -> dict[str, str]:
    """For each argument whose name a client would refuse, the one that is published."""
    declared = composition.field_names(schema)
    plain = {own: _plain(own) for own in declared if not _PORTABLE_ARGUMENT.fullmatch(own)}
    taken = Counter([*declared, *OUR_ARGUMENTS, *plain.values()])
    # Where any field is allowed, the plain name may already mean another one.
    is_open = bool(plain) and any(
        part.get(keyword, False) is not False
        for part in composition.in_place(schema, schema)
        for keyword in ("additionalProperties", "unevaluatedProperties", "patternProperties")
    )
    return {
        own: new
        if taken[new] == 1 and _PORTABLE_ARGUMENT.fullmatch(new) and not is_open
        else f"{new[:55]}_{_mark(own)}"
        for own, new in plain.items()
    }


def _plain(argument: str) -> str:
    # APIs such as Twilio's tell `DateSent<` from `DateSent>`.
    for sign, word in (("<=", "_lte_"), (">=", "_gte_"), ("<", "_lt_"), (">", "_gt_")):
        argument = argument.replace(sign, word)
    return "_".join(re.findall("[A-Za-z0-9]+", argument))


def asked_schema(schema: Json, *, optional: Iterable[Place], hidden: Iterable[Place]) -> Json:
    """What an agent may send: defaults make a field optional, injection takes it away."""
    changes = [(place, False) for place in optional] + [(place, True) for place in hidden]
    try:
        return reshaping.without_need_for(schema, changes) if changes else schema
    except RecursionError:
        raise Unenforceable("its input schema is nested too deeply") from None


def definition(
    pinned: Json,
    published: str,
    schema: Json,
    *,
    can_write: bool,
    renamed: Mapping[str, str] | None = None,
    long: Iterable[Place] = (),
) -> Json:
    """`renamed` is from `argument_names`; `long` are integers that an admin says have 64 bits."""
    schema, ours = _without_header_hints(schema), OUR_ARGUMENTS if can_write else {}
    try:
        schema = reshaping.with_names(id_texts.accepted(schema, long), renamed or {}, ours)
    except RecursionError:  # One tool must not fail the whole list.
        schema = {**schema, "properties": {**schema.get("properties", {}), **ours}}
    schema = {**schema, "type": "object"}
    shown = {**pinned, "name": published, "inputSchema": schema}
    # One output schema whose root is no object makes older clients drop the whole list.
    if not isinstance(out := shown.get("outputSchema"), dict) or out.get("type") != "object":
        shown.pop("outputSchema", None)
    meta = shown.pop("_meta", None) or {}
    if meta := {k: v for k, v in meta.items() if k not in _NOT_FOR_AGENTS}:
        shown["_meta"] = meta
    return shown


def _without_header_hints(schema: Any) -> Any:
    """We read arguments from the body alone, so clients must not mirror them into headers."""
    if isinstance(schema, list):
        return [_without_header_hints(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: _without_header_hints(value)
        for key, value in schema.items()
        if not (key == "x-mcp-header" and isinstance(value, str))
    }
