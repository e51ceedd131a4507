"""Whether clients would accept a definition. /mcp leaves out one that they would not."""

import pydantic_core

from approvals.types import Json

# For each kind of definition, the method that lists it and the key of that list.
_LISTS = {
    "tool": ("tools/list", "tools"),
    "prompt": ("prompts/list", "prompts"),
    "resource": ("resources/list", "resources"),
    "resource template": ("resources/templates/list", "resourceTemplates"),
}
# The last revision with a handshake, and the stateless one with what it adds to a list.
_REVISIONS: dict[str, Json] = {
    "2025-11-25": {},
    "2026-07-28": {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"},
}


def fault(kind: str, definition: Json, *, imported: bool = False) -> str:
    """What is not valid MCP in it, if anything. The text may quote a key that the target chose.

    `imported`: our importer gave it its form, and only its depth is the document's doing.
    """
    if kind not in _LISTS:
        return ""
    method, key = _LISTS[kind]
    if too_deep({key: [definition]}):
        return "it is nested more deeply than clients can read"
    if imported:
        return ""
    from mcp_types.methods import validate_server_result  # slow to import, and only reviews need it

    for revision, rest in _REVISIONS.items():
        try:
            validate_server_result(method, revision, {**rest, key: [definition]})
        except pydantic_core.ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"][2:]))
            return f"it is not valid MCP {revision} ({place[:200]}: {first['msg']})"
    return ""


def too_deep(result: Json) -> bool:
    """For the parser of the Python SDK, which then refuses the whole message."""
    try:
        pydantic_core.from_json(pydantic_core.to_json({"result": result}))
    except ValueError:
        return True
    return False
