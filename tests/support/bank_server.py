"""A bank as a real MCP server. `python bank_server.py LEDGER [PORT]`; without a port, stdio."""

import json
import os
import sys
from pathlib import Path

import anyio
import uvicorn
from mcp import MCPError, types
from mcp.server import Server
from mcp.server.stdio import stdio_server
from starlette.responses import PlainTextResponse

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parents[2])

from tests.support.ledger import Ledger

TOKEN = "bank-7f3a9c1e5b8d2046"
TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
PAYMENT = {"account": TEXT, "to": TEXT, "cents": NUMBER, "reference": TEXT}
OPTIONAL = {"reference", "idempotency_key"}
TOOLS = {
    "get_account": ("Show an account and its card limit.", {"account": TEXT}),
    "find_payments": ("List the payments that carry a reference.", {"reference": TEXT}),
    "get_note": ("Show a note.", {"id": NUMBER}),
    "set_limit": ("Set an account's card limit.", {"account": TEXT, "limit": NUMBER}),
    "send_payment": ("Send a payment.", PAYMENT),
    "pay_once": ("Send a payment, once for each key.", {**PAYMENT, "idempotency_key": TEXT}),
    "close_account": ("Close an account for good.", {"account": TEXT}),
    "create_note": ("Attach a note to an account.", {"account": TEXT, "text": TEXT}),
}
READS = {"get_account", "find_payments", "get_note"}


def answer(data):
    text = types.TextContent(type="text", text=json.dumps(data))
    return types.CallToolResult(content=[text], structured_content=data)


def failure(text, *, is_error=True):
    content = [types.TextContent(type="text", text=text)]
    data = None if is_error else {}
    return types.CallToolResult(content=content, is_error=is_error, structured_content=data)


def read(ledger, tool, arguments):
    """Every account exists until it is closed."""
    if tool == "find_payments":
        reference = arguments.get("reference")
        found = ledger.matching("reference", reference, "send_payment", "pay_once", as_shown=True)
        return answer({"payments": found})
    if tool == "get_note":
        note = ledger.note(arguments["id"])
        return answer(note) if note else failure("No such note")
    account = arguments["account"]
    if ledger.is_closed(account, as_shown=True):
        return failure("No such account")
    return answer({"account": account, "limit": ledger.limit(account, as_shown=True)})


def write(ledger, tool, arguments, fault, seconds):
    if fault == "do_nothing":
        return answer({"ok": True, "id": 0})
    if fault == "do_other":
        field = next(name for name in ("cents", "limit", "text", "account") if name in arguments)
        value = arguments[field]
        arguments = {**arguments, field: value + (1 if isinstance(value, int) else "-other")}
    delay = seconds if fault == "show_late" else 0
    return answer({"ok": True, "id": ledger.record_effect(tool, arguments, delay=delay)})


async def hang(ledger, tool):
    [(number,)] = ledger.sql("INSERT INTO hangs VALUES (NULL, ?) RETURNING id", tool)
    while ledger.sql("SELECT 1 FROM hangs WHERE id = ?", number):
        await anyio.sleep(0.05)


def break_transport(context, fault):
    if context.request is not None:
        context.request.scope["bank"]["fault"] = fault
    elif fault == "http_500":
        raise MCPError(code=types.INTERNAL_ERROR, message="Internal error")
    else:
        os._exit(1)


def server(ledger):
    async def list_tools(context, params):
        changed = dict(ledger.sql("SELECT tool, text FROM descriptions"))
        tools = [
            types.Tool(
                name=name,
                description=changed.get(name, description),
                input_schema={
                    "type": "object",
                    "properties": fields,
                    "required": [field for field in fields if field not in OPTIONAL],
                },
                output_schema={"type": "object"},
            )
            for name, (description, fields) in TOOLS.items()
        ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(context, params):
        tool, arguments = params.name, params.arguments or {}
        if tool not in TOOLS:
            raise MCPError(code=types.INVALID_PARAMS, message=f"Unknown tool: {tool}")
        fault, seconds = ledger.record_call(tool, arguments)
        if fault in ("error_before", "text_failure"):
            return failure("Error: declined", is_error=fault == "error_before")
        if fault == "missing_capability":
            raise MCPError(code=-32021, message="This result needs the elicitation capability")
        if fault == "http_429":
            context.request.scope["bank"].update(fault=fault, seconds=seconds)
            return answer({})
        if fault in ("cancellable", "hang_then_error"):
            await hang(ledger, tool)
        if fault == "hang_then_error":
            return failure("Error: declined")
        if fault == "drop_request":
            break_transport(context, fault)
            return answer({})
        # As in a real bank, a caller that goes away does not stop what it began.
        with anyio.CancelScope(shield=True):
            if fault == "hang_before":
                await hang(ledger, tool)
            if tool in READS:
                result = read(ledger, tool, arguments)
            else:
                result = write(ledger, tool, arguments, fault, seconds)
            if fault == "hang_after":
                await hang(ledger, tool)
        if fault in ("drop_reply", "http_500"):
            break_transport(context, fault)
        return failure("Error: the core system timed out") if fault == "error_after" else result

    return Server(
        "bank",
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        get_tool_input_schema=lambda name: None,
    )


def http_server(ledger, port):
    inner = server(ledger).streamable_http_app(stateless_http=True, json_response=True)

    async def app(scope, receive, send):
        if scope["type"] != "http":
            return await inner(scope, receive, send)
        if dict(scope["headers"]).get(b"authorization") != f"Bearer {TOKEN}".encode():
            return await PlainTextResponse("Wrong token", 401)(scope, receive, send)
        marks = scope["bank"] = {}

        async def send_unless_broken(message):
            if not marks:
                await send(message)

        await inner(scope, receive, send_unless_broken)
        if marks.get("fault") == "http_500":
            await PlainTextResponse("Internal Server Error", 500)(scope, receive, send)
        elif marks.get("fault") == "http_429":
            wait = {"Retry-After": f"{marks['seconds']:g}"} if marks["seconds"] else {}
            await PlainTextResponse("Too Many Requests", 429, wait)(scope, receive, send)
        elif marks:
            send.__self__.transport.abort()  # ASGI has no message that breaks a connection.
            await anyio.sleep(0.01)

    config = uvicorn.Config(
        app,
        host="127.0.0.1",
        port=port,
        log_config=None,
        access_log=False,
        timeout_keep_alive=600,
        timeout_graceful_shutdown=1,
    )
    return uvicorn.Server(config)


async def over_stdio(ledger):
    bank = server(ledger)
    async with stdio_server() as (incoming, outgoing):
        await bank.run(incoming, outgoing, bank.create_initialization_options())


if __name__ == "__main__":
    if len(sys.argv) > 2:
        http_server(Ledger(sys.argv[1]), int(sys.argv[2])).run()
    else:
        anyio.run(over_stdio, Ledger(sys.argv[1]))
