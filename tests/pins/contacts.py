"""An address book whose update takes any of its fields, as most generated servers' does."""

import json

from mcp import types

from .shifting import Shifting, definition

OPTIONAL = {"anyOf": [{"type": "string"}, {"type": "null"}], "default": None}


class Contacts(Shifting):
    """Its answers leave out empty fields, and never show a PIN."""

    def __init__(self):
        super().__init__()
        update = definition("update_contact", "Updates a contact.", id="string")
        update["inputSchema"]["properties"] |= dict.fromkeys(("name", "city", "pin"), OPTIONAL)
        self.tools = [definition("get_contact", "Gets a contact.", id="string"), update]
        self.contacts = {"c1": {"name": "Ada", "city": "Oslo"}, "c2": {"name": "Bo"}}
        self.ignored = set()

    def configuration(self):
        tools = {"get_contact": {"class": "read"}, "update_contact": {"class": "write"}}
        grant = {"to": "group:staff", "target": "crm", "classes": ["read", "write"]}
        return {
            "targets": {"crm": self.target(tools=tools)},
            "grants": [{**grant, "resources": ["*"]}],
            "rules": [{"name": "free", "when": 'class == "write"', "then": "allow"}],
        }

    async def _call(self, context, params):
        self.calls.append(params.name)
        given = dict(params.arguments)
        contact = self.contacts.get(key := given.pop("id"))
        if contact is None:
            return types.CallToolResult(content=[types.TextContent(text="None")], is_error=True)
        contact |= {k: v for k, v in given.items() if v is not None and k not in self.ignored}
        shown = {name: value for name, value in contact.items() if name != "pin"}
        answer = {"id": key, **shown, "company": {"name": "Acme"}}
        return types.CallToolResult(content=[types.TextContent(text=json.dumps(answer))])
