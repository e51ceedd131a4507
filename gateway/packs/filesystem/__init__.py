"""The official filesystem server, @modelcontextprotocol/server-filesystem."""

from typing import Any

from gateway.packs import Context, paths

from .predictions import edited_text, file_at

FUNCTIONS = (edited_text, file_at)


def prepare(tool: str, arguments: dict[str, Any], context: Context) -> dict[str, Any]:
    def plain(field: str, value: Any) -> Any:
        # A wrong type is left for the schema to refuse.
        return paths.canonical(field, value, context) if isinstance(value, str) else value

    prepared = dict(arguments)
    for field in {"path", "source", "destination"} & set(arguments):
        prepared[field] = plain(field, arguments[field])
    if isinstance(arguments.get("paths"), list):
        prepared["paths"] = [plain("paths", path) for path in arguments["paths"]]
    return prepared
