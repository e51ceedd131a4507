"""The forms in which an envelope reaches an MCP client."""

import json

from approvals import states
from approvals.states import Status
from approvals.types import Json
from gateway.policy.refusals import Code

META = "dev.counterseal/operation"
DUPLICATE = (
    "An identical call ran a moment ago, and this one was NOT run. To do it again on purpose, "
    "repeat the call with a new counterseal_key."
)


def _text(value: Json) -> Json:
    return {"type": "text", "text": json.dumps(value, ensure_ascii=False)}


def error(envelope: Json) -> Json:
    """Without structured content: the one form that all clients accept under an outputSchema."""
    return {"content": [_text(envelope)], "isError": True, "_meta": {META: envelope}}


def structured(value: Json, *, refused: bool = False) -> Json:
    reply = {"content": [_text(value)], "structuredContent": value, "isError": refused}
    return {**reply, "_meta": {META: value}} if "status" in value else reply


def read(result: Json) -> Json:
    """A target's own result. Programs trust our key in `_meta`, so no target may set it."""
    meta = result.get("_meta")
    if not isinstance(meta, dict) or META not in meta:
        return result
    return {**result, "_meta": {name: value for name, value in meta.items() if name != META}}


def outcome(envelope: Json, *, unconfirmed: bool = False, held_as_result: bool = False) -> Json:
    """The answer to a call that became an operation."""
    if unconfirmed:
        return error({**envelope, "code": Code.DUPLICATE, "reason": DUPLICATE})
    if held_as_result and envelope["status"] in states.OPEN:
        return structured(envelope)
    result = envelope["result"]
    ran = envelope["status"] in (Status.VERIFIED, Status.UNVERIFIED)
    if not ran or result is None or result.get("isError"):
        return error(envelope)
    return {
        **result,
        "content": [*result.get("content", ()), _text(envelope)],
        "_meta": {**(result.get("_meta") or {}), META: envelope},
    }
