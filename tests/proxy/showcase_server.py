"""A stdio MCP server with every kind of content, under the names the conformance suite asks for.

`python showcase_server.py [FILE]`: the lists in that JSON file replace the built-in ones, and
each request is noted in FILE.log. It uses no SDK, which would tidy the definitions.
"""

import base64
import io
import json
import sys
import time
import wave
from pathlib import Path

PAGE = 7
PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC"


def silence():
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 1, 8000, 0, "NONE", ""))
        sound.writeframes(b"\x80" * 8)
    return base64.b64encode(file.getvalue()).decode()


def text(words):
    return {"type": "text", "text": words}


def embedded(uri, words):
    return {"type": "resource", "resource": {"uri": uri, "mimeType": "text/plain", "text": words}}


IMAGE = {"type": "image", "data": PNG, "mimeType": "image/png"}
LINK = {"type": "resource_link", "uri": "test://static-text", "name": "text", "size": 5}
RESULTS = {
    "test_simple_text": {"content": [text("Plain words.")]},
    "test_image_content": {"content": [IMAGE]},
    "test_audio_content": {
        "content": [{"type": "audio", "data": silence(), "mimeType": "audio/wav"}]
    },
    "test_embedded_resource": {"content": [embedded("test://embedded-resource", "Inside.")]},
    "test_multiple_content_types": {"content": [text("All:"), IMAGE, embedded("test://a", "b")]},
    "test_error_handling": {"content": [text("It failed, as it always does.")], "isError": True},
    "test_tool_with_progress": {"content": [text("Finished.")]},
    "test_tool_with_logging": {"content": [text("Logged.")]},
    "test_logging_tool": {"content": [text("Logged.")]},
    "test_streaming_elicitation": {"content": [text("Nothing to ask.")]},
    "link": {"content": [LINK | {"annotations": {"audience": ["user"], "priority": 0.5}}]},
    "structured": {
        "content": [text("é \U0001f600\r\n") | {"_meta": {"vendor/block": 1}}],
        "structuredContent": {"none": None, "large": 2**63, "half": 0.5, "list": [{}, []]},
        "_meta": {"vendor/trace": "abc"},
    },
}
PROMPTS = {
    "test_simple_prompt": ([], lambda: [text("Say hello.")]),
    "test_prompt_with_arguments": (["arg1", "arg2"], lambda arg1, arg2: [text(f"{arg1} {arg2}")]),
    "test_prompt_with_embedded_resource": (
        ["resourceUri"],
        lambda resourceUri: [embedded(resourceUri, "Inside."), text("Read it.")],
    ),
    "test_prompt_with_image": ([], lambda: [IMAGE, text("Describe it.")]),
}
LISTS = {
    "instructions": "",
    "tools": [
        {"name": name, "description": "A sample.", "inputSchema": {"type": "object"}}
        for name in RESULTS
    ],
    "prompts": [
        {
            "name": name,
            "description": "A sample.",
            "arguments": [{"name": argument, "required": True} for argument in arguments],
        }
        for name, (arguments, _) in PROMPTS.items()
    ],
    "resources": [
        {"uri": f"test://{name}", "name": name, "description": "A sample."}
        for name in ("static-text", "static-binary")
    ],
    "resourceTemplates": [{"uriTemplate": "test://template/{id}/data", "name": "data"}],
}


class Missing(Exception):
    pass


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def call(name, meta):
    for step in (0, 50, 100):
        if name == "test_tool_with_progress" and "progressToken" in meta:
            report = {"progressToken": meta["progressToken"], "progress": step, "total": 100}
            send(method="notifications/progress", params=report | {"message": f"at {step}"})
            time.sleep(0.05)
        if "logging" in name:
            send(method="notifications/message", params={"level": "info", "data": step})
    return RESULTS.get(name, {"content": [text(f"Called {name}.")]})


def read(uri):
    if "missing" in uri:
        raise Missing
    if uri == "test://static-binary":
        return {"contents": [{"uri": uri, "mimeType": "image/png", "blob": PNG}]}
    return {"contents": [{"uri": uri, "mimeType": "text/plain", "text": f"Text of {uri}"}]}


def answer(method, params, lists):
    if method == "initialize":
        capabilities = {"tools": {}, "prompts": {}, "resources": {}, "completions": {}}
        return {
            "protocolVersion": "2025-11-25",
            "capabilities": capabilities,
            "instructions": lists["instructions"],
        }
    if method.endswith("/list"):
        key = "resourceTemplates" if "templates" in method else method.partition("/")[0]
        start = int(params.get("cursor", 0))
        more = {"nextCursor": str(start + PAGE)} if start + PAGE < len(lists[key]) else {}
        return {key: lists[key][start : start + PAGE], **more}
    if method == "tools/call":
        return call(params["name"], params.get("_meta", {}))
    if method == "resources/read":
        return read(params["uri"])
    if method == "prompts/get":
        blocks = PROMPTS[params["name"]][1](**params.get("arguments", {}))
        return {"messages": [{"role": "user", "content": block} for block in blocks]}
    if method == "completion/complete":
        return {"completion": {"values": [params["argument"]["value"] + "is"], "hasMore": False}}
    return None


def main(file):
    for line in sys.stdin:
        message = json.loads(line)
        if "id" not in message or "method" not in message:
            continue
        lists = LISTS | (json.loads(file.read_text()) if file else {})
        if file:
            with open(f"{file}.log", "a") as log:
                log.write(line)
        try:
            result = answer(message["method"], message.get("params", {}), lists)
        except Missing:
            send(id=message["id"], error={"code": -32002, "message": "Resource not found"})
        else:
            unknown = {"error": {"code": -32601, "message": "Method not found"}}
            send(id=message["id"], **(unknown if result is None else {"result": result}))


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else None)
