"""A server that keeps state, and a ledger of the writes that took effect. `python store.py PORT`.

While it is told to hang, a write to `hung-write-*` and a read of `hung-read-*` get no answer.
"""

import asyncio
import json
import sys
from collections import Counter
from typing import Any

import uvicorn
from mcp import types
from mcp.server import Server

FIELDS = {
    "get": {"item": "string"},
    "put": {"item": "string", "value": "string"},
    "ledger": {},
    "counts": {},
    "hang": {"on": "boolean"},
}
TOOLS = [
    types.Tool(
        name=name,
        input_schema={
            "type": "object",
            "properties": {field: {"type": kind} for field, kind in fields.items()},
            "required": list(fields),
        },
    )
    for name, fields in FIELDS.items()
]
values: dict[str, str] = {}
ledger: list[tuple[str, str]] = []
counts = Counter(writes=0, hanging=0)
answering = asyncio.Event()
answering.set()


async def get(item: str) -> Any:
    await _hang_if(item.startswith("hung-read-"))
    return {"value": values.get(item, "")}


async def put(item: str, value: str) -> Any:
    await _hang_if(item.startswith("hung-write-"))
    values[item] = value
    ledger.append((item, value[:40]))
    counts["writes"] += 1
    return {"stored": item}


async def _hang_if(condition: bool) -> None:
    if condition:
        counts["hanging"] += 1
        try:
            await answering.wait()
        finally:
            counts["hanging"] -= 1


async def list_tools(context: Any, params: Any) -> types.ListToolsResult:
    return types.ListToolsResult(tools=TOOLS)


async def call_tool(context: Any, params: Any) -> types.CallToolResult:
    if params.name in ("get", "put"):
        answer = await (get if params.name == "get" else put)(**params.arguments)
    elif params.name == "hang":
        answer = answering.clear() if params.arguments["on"] else answering.set()
    else:
        answer = ledger if params.name == "ledger" else counts
    return types.CallToolResult(content=[types.TextContent(type="text", text=json.dumps(answer))])


server = Server(
    "store",
    on_list_tools=list_tools,
    on_call_tool=call_tool,
    get_tool_input_schema=lambda name: None,
)
application = server.streamable_http_app(
    stateless_http=True, json_response=True, max_request_body_size=2**25
)
uvicorn.run(application, port=int(sys.argv[1]), log_level="warning", timeout_keep_alive=600)
