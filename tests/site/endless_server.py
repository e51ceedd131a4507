"""A stdio MCP server whose replies never end; nor its list, once the file named exists."""

import json
import os
import sys

TEXT = {"text": {"type": "string", "pattern": "^(a+)+$"}}
TOOLS = [
    {"name": "pour", "inputSchema": {"type": "object"}},
    {"name": "match", "inputSchema": {"type": "object", "properties": TEXT}},
]

for number, line in enumerate(sys.stdin):
    message = json.loads(line)
    reply = {"jsonrpc": "2.0", "id": message.get("id")}
    if message["method"] == "initialize":
        reply["result"] = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}}
    elif message["method"] == "tools/list" and os.path.exists(sys.argv[1]):
        page = [{**TOOLS[0], "name": f"tool_{number}_{n}"} for n in range(100)]
        reply["result"] = {"tools": page, "nextCursor": str(number)}
    elif message["method"] == "tools/list":
        reply["result"] = {"tools": TOOLS}
    elif message["method"] == "tools/call":
        while True:
            sys.stdout.write("x" * 65536)
    else:
        reply["error"] = {"code": -32601, "message": "Method not found"}
    if "id" in message:
        print(json.dumps(reply), flush=True)
