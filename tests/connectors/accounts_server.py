"""A stdio MCP server that notes under which account it did what. `accounts_server.py LOG`."""

import json
import os
import sys
from pathlib import Path

LOG = Path(sys.argv[1])


def note(what):
    with LOG.open("a") as log:
        print(what, os.environ["ACCOUNT"], os.environ["TOKEN"], file=log)


def answer(method, params):
    if method == "initialize":
        known = {"capabilities": {"tools": {}}, "serverInfo": {"name": "accounts", "version": "1"}}
        return {"result": {"protocolVersion": params["protocolVersion"], **known}}
    if method == "tools/list":
        note("list")
        tools = [{"name": name, "inputSchema": {"type": "object"}} for name in ("get", "set")]
        return {"result": {"tools": tools}}
    if method == "tools/call":
        note(params["name"])
        data = {"sets": LOG.read_text().count("set "), "token": os.environ["TOKEN"]}
        return {"result": {"content": [], "structuredContent": data}}
    return {"error": {"code": -32601, "message": "No such method"}}


for line in sys.stdin:
    if "id" in (message := json.loads(line)):
        reply = answer(message["method"], message.get("params"))
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
