"""An MCP server whose ids have 19 digits, and whose names some clients refuse."""

import json

from mcp import types

from tests.pins.shifting import Shifting

ID = 1917043659912705297
OWNER = 1917043659912700001
LONG, TEXT = {"type": "integer", "format": "int64"}, {"type": "string"}


def _tool(name, required=(), **fields):
    schema = {"type": "object", "properties": fields, "required": list(required)}
    return {"name": name, "description": "For notes.", "inputSchema": schema}


class Notes(Shifting):
    def __init__(self):
        super().__init__()
        tags = {"tags[]": {"type": "array", "items": TEXT}}
        codes = {"type": "object", "additionalProperties": {"type": "integer"}}
        self.tools = [
            _tool("get_note", ["id"], id=LONG),
            _tool("catalog.list", **tags),
            _tool("give", ["id", "owner"], id=LONG, owner=LONG),
            _tool("add"),
            _tool("delete", ["id"], id=LONG),
            _tool(
                "tag", ["id"], id=LONG, pinned={"type": "boolean"}, why=TEXT, codes=codes, **tags
            ),
        ]
        self.owners = {ID: OWNER, ID + 1: OWNER}
        self.received = []
        self.slip = 0  # added to each id that a write takes

    def configuration(self, rules=(), tools=None, **more):
        note = {"class": "write", "resource": "${{ args.id }}"}
        read = {"tool": "get_note", "args": {"id": "${{ args.id }}"}}
        contracts = {
            "get_note": {"class": "read", "resource": "${{ args.id }}"},
            "catalog.list": {"class": "read"},
            "give": {
                **note,
                "summary": "Give note ${{ args.id }} to ${{ args.owner }}",
                "observe": {**read, "state": {"owner": "${{ result.json.owner }}"}},
                "expect": {"owner": "${{ args.owner }}"},
                "undo": {
                    "tool": "give",
                    "args": {"id": "${{ args.id }}", "owner": "${{ before.owner }}"},
                },
                "verify_for": "1s",
            },
            "add": {
                "class": "write",
                "confirm": {
                    "tool": "get_note",
                    "args": {"id": "${{ reply.json.id }}"},
                    "state": {"path": "${{ '/notes/' + result.json.id }}"},
                },
                "expect": {"path": "${{ '/notes/' + reply.json.id }}"},
            },
            "delete": {
                **note,
                "observe": {
                    "tool": "catalog.list",
                    "state": {"exists": "${{ args.id in result.json.ids }}"},
                },
                "expect": {"exists": False},
                "verify_for": "1s",
            },
            "tag": {**note, "sensitive": ["codes"]},
        }
        for name, contract in (tools or {}).items():
            contracts[name] |= contract
        grant = {"to": "group:staff", "target": "notes", "classes": ["read", "write"]}
        return {
            "targets": {"notes": self.target(tools=contracts, **more)},
            "grants": [{**grant, "resources": ["*"]}],
            "rules": list(rules),
        }

    def sent_to(self, tool):
        return [arguments for name, arguments in self.received if name == tool]

    async def _call(self, context, params):
        given, answer = params.arguments or {}, {}
        self.received.append((params.name, given))
        if params.name == "get_note":
            answer = {"id": given["id"], "owner": self.owners[given["id"]], "why": None}
        elif params.name == "catalog.list":
            answer = {"ids": list(self.owners)}
        elif params.name == "give":
            self.owners[given["id"]] = given["owner"] + self.slip
        elif params.name == "add":
            answer = {"id": max(self.owners) + 1}
            self.owners[answer["id"]] = OWNER
        elif params.name == "delete":
            del self.owners[given["id"] + self.slip]
        return types.CallToolResult(content=[types.TextContent(text=json.dumps(answer))])
