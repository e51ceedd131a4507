"""A stdio MCP server that misbehaves on request. It uses no SDK, and starts at once."""

import json
import os
import signal
import subprocess
import sys
import time

FLAGS = sys.argv[1:]


def send(message):
    sys.stdout.write(json.dumps(message) + "\n")
    sys.stdout.flush()


def call(identifier, tool, arguments):
    if "ledger" in arguments:
        with open(arguments["ledger"], "a") as ledger:
            ledger.write("effect\n")
    answer = {"pid": os.getpid(), "environment": dict(os.environ)}
    if tool == "die":
        print("token was", os.environ.get("TOKEN"), file=sys.stderr, flush=True)
        os._exit(3)
    elif tool == "ignore":
        return
    elif tool == "freeze":
        time.sleep(arguments.get("seconds", 600))
    elif tool == "spawn":
        answer["pid"] = subprocess.Popen(["sleep", "600"]).pid
    elif tool == "large":
        answer = "x" * arguments["size"]
    elif tool == "endless":
        while True:
            sys.stdout.write("x" * 65536)
    elif tool == "shout":
        sys.stderr.write("y" * 1_000_000 + "\n" + "noise\n" * 100_000)
    elif tool == "change":
        send({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"})
    elif tool == "ask":
        send({"jsonrpc": "2.0", "id": identifier, "method": arguments["method"], "params": {}})
        answer = json.loads(sys.stdin.readline())
    result = {"content": [{"type": "text", "text": json.dumps(answer)}]}
    if arguments.get("id_last"):
        send({"result": result, "jsonrpc": "2.0", "id": identifier})
    else:
        send({"jsonrpc": "2.0", "id": identifier, "result": result})


def main():
    if "stubborn" in FLAGS:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    print("Server running on stdio", flush=True)
    while line := sys.stdin.readline():
        message = json.loads(line)
        method, reply = message.get("method"), {"jsonrpc": "2.0", "id": message.get("id")}
        if method == "initialize":
            send({**reply, "result": {"protocolVersion": "2024-11-05", "capabilities": {}}})
        elif method == "tools/list":
            tools = [{"name": name, "inputSchema": {"type": "object"}} for name in ("about", "die")]
            send({**reply, "result": {"tools": tools}})
        elif method == "tools/call":
            call(message["id"], message["params"]["name"], message["params"]["arguments"])
        elif method == "server/discover" and "fragile" in FLAGS:
            os._exit(1)
        elif "id" in message and "silent" not in FLAGS:
            send({**reply, "error": {"code": -32601, "message": "Method not found"}})
    if "stubborn" in FLAGS:
        time.sleep(600)


if __name__ == "__main__":
    main()
