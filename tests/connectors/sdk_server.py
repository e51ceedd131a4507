"""A server on the official SDK. `python sdk_server.py [PORT]`; without a port, stdio."""

import contextlib
import sys
from typing import Annotated

import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from pydantic import Field


def build():
    server = MCPServer("sample", instructions="Be brief.", log_level="ERROR")

    @server.tool()
    def add(a: int, b: int) -> int:
        return a + b

    @server.tool()
    def revision(context: Context) -> str:
        return context.request_context.protocol_version

    @server.tool()
    def locate(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]) -> str:
        return region

    @server.tool()
    async def count(context: Context) -> str:
        for step in (1, 2):
            await context.report_progress(step, 2, f"step {step}")
        return "counted"

    @server.tool()
    async def change(context: Context) -> str:
        if context.request_context.protocol_version == "2026-07-28":
            await context.notify_tools_changed()
        else:
            await context.session.send_tool_list_changed()
        return "changed"

    @server.resource("note://today")
    def today() -> str:
        return "Nothing planned."

    @server.prompt()
    def greet(name: str) -> str:
        return f"Greet {name}."

    return server


def serve(port):
    apps = {
        "events": build().streamable_http_app(streamable_http_path="/events"),
        "json": build().streamable_http_app(
            streamable_http_path="/json", json_response=True, stateless_http=True
        ),
    }

    legacy = build().sse_app()

    async def app(scope, receive, send):
        if scope["type"] == "http" and scope["path"] == "/sse":
            return await legacy(scope, receive, send)
        if scope["type"] == "http":
            print(scope["method"], dict(scope["headers"]).get(b"mcp-method"), flush=True)
            return await apps[scope["path"].strip("/")](scope, receive, send)
        async with contextlib.AsyncExitStack() as stack:
            for inner in apps.values():
                await stack.enter_async_context(inner.router.lifespan_context(inner))
            await receive()
            await send({"type": "lifespan.startup.complete"})
            await receive()
        await send({"type": "lifespan.shutdown.complete"})

    uvicorn.run(app, host="127.0.0.1", port=port, log_level="error")


if __name__ == "__main__":
    serve(int(sys.argv[1])) if len(sys.argv) > 1 else build().run()
