"""A trivial server on the official SDK. `python upstream.py PORT TOOLS`."""

import json
import sys
import time
from typing import Any

import uvicorn
from mcp import types
from mcp.server import Server

PORT, TOOLS = map(int, sys.argv[1:])
SCHEMA = {
    "type": "object",
    "properties": {"item": {"type": "string"}, "n": {"type": "integer"}},
    "required": ["item", "n"],
}
NAMES = ["echo", "store", "listed_at", *(f"other_{n}" for n in range(TOOLS - 3))]
listed_at = 0.0


async def list_tools(context: Any, params: Any) -> types.ListToolsResult:
    global listed_at
    listed_at = time.time()
    return types.ListToolsResult(tools=[types.Tool(name=n, input_schema=SCHEMA) for n in NAMES])


async def call_tool(context: Any, params: Any) -> types.CallToolResult:
    answer = listed_at if params.name == "listed_at" else params.arguments
    return types.CallToolResult(content=[types.TextContent(type="text", text=json.dumps(answer))])


server = Server(
    "upstream",
    on_list_tools=list_tools,
    on_call_tool=call_tool,
    get_tool_input_schema=lambda name: None,
)
application = server.streamable_http_app(stateless_http=True, json_response=True)
uvicorn.run(application, port=PORT, log_level="warning", timeout_keep_alive=600)
