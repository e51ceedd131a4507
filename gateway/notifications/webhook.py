"""Notifications for programs."""

from typing import Any

import orjson

from gateway.config.notifications import Channel

from . import posting
from .content import Content, Item

_TYPES = {"suspended": "target.suspended", "test": "test"}


def send(channel: Channel, content: Content) -> None:
    assert channel.url and channel.signing_key
    message = content.message
    events = [_event(message.workspace, item) for item in content.items]
    data = {"workspace": message.workspace, "events": events}
    digest = {"type": "digest", "timestamp": message.created_at, "data": data}
    body = orjson.dumps(events[0] if len(events) == 1 else digest)
    response = posting.post(
        posting.address(message.workspace, channel.url),
        body,
        posting.signature(message.workspace, channel.signing_key.secret, message.id, body),
        channel.network,
        f"notifications.{message.channel}",
    )
    posting.require_success(response, "The webhook", final=response.status == 410)


def _event(workspace: str, item: Item) -> dict[str, Any]:
    return {
        "type": _TYPES.get(item.event, f"operation.{item.event}"),
        "timestamp": item.at,
        "data": {"workspace": workspace, **item.data, "summary": item.summary, "url": item.url},
    }
