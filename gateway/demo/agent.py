"""A scripted agent. It has only what any agent has: the MCP address and a token."""

import json
import uuid
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import CallToolResult, TextContent

PROJECT = "harbour-pumps"
BEARING = """\
Pump P2 vibrates at the drive end.

1. Isolate P2 and lock out its breaker.
2. Grease the drive-end bearing.
3. Log a 30-minute test run.

Priority: at the next routine visit.
"""
BEARING_REVISED = """\
Pump P2 vibrates at the drive end: 7.8 mm/s, with the housing at 88 °C.

1. Isolate P2 and lock out its breaker.
2. Replace both bearings.
3. Align the coupling to within 0.05 mm.
4. Log a 30-minute test run.

Priority: before the next spring tide.
"""
SEAL = """\
The mechanical seal of pump P4 leaks about 40 drops a minute.
Please supply and fit seal kit MS-65. The pump is on standby and can be isolated on any weekday.
"""
VALVE = "Valve V3 sticks half open.\n\nFree the stem and grease it.\n"
VALVE_REVISED = "Valve V3 sticks half open.\n\nWork it by hand until the new actuator is fitted.\n"
ACTUATOR = "The actuator of valve V3 stalls at half travel. Please supply a new one.\n"
IMPELLER = "The impeller of pump P1 is worn through. Please supply and fit a new one.\n"
SIGNED_SUPPLIER = "urgent@pumpworks.example"


class Setback(Exception):
    """The gateway did not answer as the script expects."""


@asynccontextmanager
async def connect(url: str, token: str) -> AsyncIterator[Client]:
    headers = {"Authorization": f"Bearer {token}"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False) as http,
        Client(streamable_http_client(f"{url}/mcp", http_client=http)) as client,
    ):
        yield client


async def file_requests(url: str, token: str) -> list[str]:
    """The links to this agent's waiting requests. It files new ones only when none is left."""
    async with connect(url, token) as client:
        listed = await client.call_tool("list_operations", {"status": "pending"})
        waiting = _data(listed)["operations"] or await _shift(client)
    return [envelope["approval_url"] for envelope in waiting]


async def file_an_order_to_sign(url: str, token: str) -> str:
    async with connect(url, token) as client:
        ticket = await _draft(client, "Pump P1: supply a new impeller", IMPELLER)
        reason = "The impeller is worn through, and P1 is the only pump on standby."
        order = {"to": SIGNED_SUPPLIER, "cost_limit_cents": 460_000}
        waiting = await _ask(client, "send_ticket", reason, ticket=ticket, **order)
    return str(waiting["approval_url"])


async def _shift(client: Client) -> list[dict[str, Any]]:
    _data(await client.call_tool("desk_list_incidents", {"project": PROJECT}))
    bearing = await _draft(client, "Pump P2: bearing vibration", BEARING)
    seal = await _draft(client, "Pump P4: replace the mechanical seal", SEAL)
    double = await _draft(client, "P4 dripping", "Water under P4, seen on the morning round.\n")
    return [
        await _ask(
            client,
            "update_ticket",
            "Yesterday's readings are past both limits in the service manual.",
            ticket=bearing,
            text=BEARING_REVISED,
        ),
        await _ask(
            client,
            "send_ticket",
            "The leak is four times what the manual allows, and no seal kit is in stock.",
            ticket=seal,
            to="service@pumpworks.example",
            cost_limit_cents=184_000,
        ),
        await _ask(
            client, "delete_ticket", f"It reports the same leak as ticket {seal}.", ticket=double
        ),
        await _plan(client),
    ]


async def _plan(client: Client) -> dict[str, Any]:
    """The ticket's number exists only once the first step has run."""
    valve = await _draft(client, "Valve V3: sticks half open", VALVE)
    order = {"title": "Valve V3: supply a new actuator", "text": ACTUATOR}
    sending = {
        "ticket": {"$from": "order", "pointer": "/id"},
        "to": "orders@valvehouse.example",
        "cost_limit_cents": 92_000,
    }
    steps: list[tuple[str, str, Mapping[str, object]]] = [
        ("order", "create_ticket", order),
        ("send", "send_ticket", sending),
        ("instruct", "update_ticket", {"ticket": valve, "text": VALVE_REVISED}),
    ]
    plan = {
        "title": "Order an actuator for valve V3, and tell the crew",
        "steps": [
            {"id": name, "tool": f"desk_{tool}", "arguments": {"project": PROJECT, **arguments}}
            for name, tool, arguments in steps
        ],
        "counterseal_reason": "Freeing the stem did not help twice in a row.",
        "counterseal_key": uuid.uuid4().hex,
    }
    return _waiting(await client.call_tool("submit_plan", plan))


async def _draft(client: Client, title: str, text: str) -> int:
    # A new key says that the repeat is deliberate, should the demo be restarted within minutes.
    arguments = {"project": PROJECT, "title": title, "text": text}
    keyed = {**arguments, "counterseal_key": uuid.uuid4().hex}
    return int(_data(await client.call_tool("desk_create_ticket", keyed))["id"])


async def _ask(client: Client, tool: str, reason: str, **arguments: Any) -> dict[str, Any]:
    arguments |= {"project": PROJECT, "counterseal_reason": reason}
    return _waiting(await client.call_tool(f"desk_{tool}", arguments))


def _waiting(result: CallToolResult) -> dict[str, Any]:
    text = _text(result)
    envelope: dict[str, Any] = json.loads(text)
    if envelope.get("status") != "pending":
        raise Setback(text)
    return envelope


def _data(result: CallToolResult) -> dict[str, Any]:
    if result.is_error:
        raise Setback(_text(result))
    return dict(result.structured_content or {})


def _text(result: CallToolResult) -> str:
    return next((block.text for block in result.content if isinstance(block, TextContent)), "")
