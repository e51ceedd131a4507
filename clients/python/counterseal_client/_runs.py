"""What the three frameworks share: one step of a run, and what its model is told."""

import json
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from . import _requests
from ._errors import Unreachable
from ._keys import key_for
from ._outcomes import Answered, Approved, Json, Operation, Outcome, Unverified, Verified, Waiting
from ._requests import Flow
from ._tools import KEY, Tool


@dataclass(frozen=True)
class Image:
    media_type: str
    base64: str


def key_of(run: str, call_id: str, tool: str, arguments: Mapping[str, Any]) -> str:
    return key_for(run, call_id, tool, _without_key(arguments))


def step(
    known: dict[str, Tool], run: str, call_id: str, tool: str, arguments: Mapping[str, Any]
) -> Flow[Outcome]:
    """File a model's call, or find what became of it. `Waiting` means that the run must pause."""
    key = key_of(run, call_id, tool, arguments)
    outcome = yield from _requests.call(known, tool, _without_key(arguments), key, None)
    if isinstance(outcome, Operation) and outcome.id is None:
        # A replay can be refused, by a rate limit or a new grant, although the first call ran.
        outcome = (yield from _requests.find(key)) or outcome
    elif isinstance(outcome, Operation) and outcome.replayed:
        # The model asked once, and must not be told that its call repeats another.
        outcome = yield from _requests.get(outcome)
    # A person has approved at the gateway, and resuming the run is the requester's go-ahead.
    if isinstance(outcome, Approved):
        outcome = yield from _requests.execute(outcome)
    return outcome


def all_ended(ids: Collection[str], timeout: float) -> Flow[dict[str, Outcome] | None]:
    """The outcomes by id, or None if one still waits. What is `Approved` is executed."""
    deadline, seconds, ended = time.monotonic() + timeout, 0.0, dict[str, Outcome]()
    while waiting := [each for each in ids if each not in ended]:
        last_round = time.monotonic() >= deadline
        # A few seconds for each in turn, so that no handle expires during the wait for another.
        for operation_id in waiting:
            turn = min(seconds, max(deadline - time.monotonic(), 0))
            try:
                now = yield from _requests.wait(operation_id, turn, executing=True)
            except Unreachable:
                if last_round:
                    raise
                yield min(1, max(deadline - time.monotonic(), 0))
                continue
            if not isinstance(now, Waiting):
                ended[operation_id] = now
        if last_round:
            break
        seconds = 10
    return ended if len(ended) == len(set(ids)) else None


def pause(operation: Waiting, tool: str) -> Json:
    """What a paused run carries."""
    envelope = operation.envelope
    names = ("operation_id", "status", "approval_url", "expires_at")
    return {"tool": tool, **{name: envelope[name] for name in names}}


def succeeded(outcome: Outcome) -> bool:
    if isinstance(outcome, Answered):
        return not outcome.is_error
    if isinstance(outcome, Unverified):
        return not (outcome.result or {}).get("isError")
    return isinstance(outcome, Verified)


def content(outcome: Outcome) -> list[str | Image]:
    """A read's own content. Of an operation, the envelope, which says whether it ran."""
    if isinstance(outcome, Answered):
        return [_block(each) for each in outcome.result.get("content", ())] or [_json(outcome.data)]
    told = {name: value for name, value in outcome.envelope.items() if value is not None}
    if not outcome.result:
        return [_json(told)]
    # The target's words stay inside the envelope, where they cannot pass for it.
    parts = content(Answered(outcome.result))
    images = [part for part in parts if isinstance(part, Image)]
    return [_json({**told, "result": text(parts)}), *images]


def text(parts: list[str | Image]) -> str:
    return "\n".join(part if isinstance(part, str) else "[an image]" for part in parts)


def has_images(parts: list[str | Image]) -> bool:
    return any(isinstance(part, Image) for part in parts)


def _block(block: Json) -> str | Image:
    if block["type"] == "text":
        return str(block["text"])
    if block["type"] == "image":
        return Image(block["mimeType"], block["data"])
    if block["type"] == "audio" or "blob" in block.get("resource", {}):
        return f"[binary {block['type']} content, which is left out]"
    return _json(block)


def _without_key(arguments: Mapping[str, Any]) -> Json:
    return {name: value for name, value in arguments.items() if name != KEY}


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
