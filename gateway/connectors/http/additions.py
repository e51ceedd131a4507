"""What importer 2 adds to the tools of a pack. It is pinned, so it waits for an admin's review.

- `additions.yaml` holds further contracts, which a released `contracts.yaml` cannot take. They
  replace the derived ones, and their tools are picked. Its `bodies` replace the document's.
- The module's `READS` are hidden tools that `read(tool, arguments, get)` answers from the GET
  operations in `READS_FROM`. `get(operation, arguments)` gives the JSON, or None for a 404.
  For those reads alone, the operations in `READS_SLASHES` take slashes in their last parameter.
"""

from approvals.types import Json
from gateway import packs
from gateway.config.targets import Target
from gateway.connectors.base import DERIVED_CONTRACT, HTTP_BINDING


def added_to(tools: list[Json], target: Target) -> list[Json]:
    if target.pack is None:
        return tools
    pack, added = packs.module(target.pack), packs.additions(target.pack)
    bindings = {tool["name"]: tool["_meta"][HTTP_BINDING] for tool in tools}
    reads = {name: bindings.get(name, {}) for name in getattr(pack, "READS_FROM", ())}
    # A server that lacks one of them keeps the tools that work without.
    if any(binding.get("method") != "GET" for binding in reads.values()):
        return tools
    for name in getattr(pack, "READS_SLASHES", ()):
        reads[name] = reads[name] | {"slashes": True}
    own = [_own_read(read, reads) for read in getattr(pack, "READS", ())]
    return [_amended(tool, added, target) for tool in tools] + own


def _amended(tool: Json, added: Json, target: Target) -> Json:
    if (contract := added["tools"].get(tool["name"])) is None:
        return tool
    meta = tool["_meta"]
    picked = target.operations is None or meta[DERIVED_CONTRACT]["expose"]
    tool = tool | {"_meta": meta | {DERIVED_CONTRACT: contract | {"expose": picked}}}
    if body := added["bodies"].get(tool["name"]):
        schema = {key: value for key, value in tool["inputSchema"].items() if key != "$defs"}
        schema["properties"] = schema["properties"] | {"body": body}
        schema["required"] = list(dict.fromkeys([*schema.get("required", ()), "body"]))
        tool["inputSchema"] = schema
    return tool


def _own_read(read: Json, bindings: Json) -> Json:
    contract = {"class": "read", "resource": read["resource"], "expose": False}
    meta = {HTTP_BINDING: {"reads": bindings}, DERIVED_CONTRACT: contract}
    return {key: read[key] for key in ("name", "description", "inputSchema")} | {"_meta": meta}
