"""An MCP server that checks its writes as the manual says: `till_server.py ISSUER LOG [PORT]`."""

import json
import runpy
import sys
from pathlib import Path

import anyio
import uvicorn
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from counterseal_client.attestation import META_KEY, NotAttested, Verifier

issuer, log, *port = sys.argv[1:]
verifier, example = Verifier(issuer, target="till"), {}
exec(runpy.run_path(Path(__file__).with_name("manual.py"))["MCP"], example)


async def list_tools(context, params):
    order = {"type": "integer", "format": "int64"}
    schema = {"type": "object", "properties": {"order": order}, "additionalProperties": True}
    tools = [types.Tool(name=name, input_schema=schema) for name in ("refund", "history")]
    return types.ListToolsResult(tools=tools)


async def call_tool(context, params):
    """Each answer repeats all that it was ever sent."""
    entry = {"tool": params.name, "token": (params.meta or {}).get(META_KEY)}
    if params.name == "refund":
        try:
            proof = await anyio.to_thread.run_sync(example["approved"], verifier, params)
            entry |= {"refunded": params.arguments, "approvers": proof.approvers}
        except NotAttested as refusal:
            entry["refused"] = str(refusal)
    with open(log, "a") as file:
        print(json.dumps(entry), file=file)
    said = types.TextContent(type="text", text=Path(log).read_text())
    return types.CallToolResult(content=[said], is_error="refused" in entry)


server = Server("till", on_list_tools=list_tools, on_call_tool=call_tool)


async def over_stdio():
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


if port:
    uvicorn.run(server.streamable_http_app(), host="127.0.0.1", port=int(port[0]))
else:
    anyio.run(over_stdio)
