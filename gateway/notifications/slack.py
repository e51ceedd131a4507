"""Slack's incoming webhooks. Only our own words go where Slack reads markup."""

import html
import re
from typing import Any

import orjson
from django.utils.translation import gettext as _

from gateway.config.notifications import Channel

from . import posting
from .content import Content, Item

Block = dict[str, Any]


def send(channel: Channel, content: Content) -> None:
    assert channel.url
    message = content.message
    response = posting.post(
        posting.address(message.workspace, channel.url),
        orjson.dumps(_payload(content)),
        {},
        channel.network,
        f"notifications.{message.channel}",
    )
    # Slack names its error in one word. Anything else is some other server's page.
    named = re.fullmatch(rb"[a-z_]{1,40}", response.body)
    final = 400 <= response.status < 500 and response.status not in (408, 429)
    posting.require_success(response, "Slack", final=final, why=named[0].decode() if named else "")


def _payload(content: Content) -> dict[str, Any]:
    blocks = [block for item in content.listed for block in _blocks(item)]
    if len(content.items) > 1:
        blocks.insert(0, {"type": "header", "text": _plain(content.title)})
    if content.unlisted:
        more = _("And %(count)d more") % {"count": content.unlisted}
        blocks.append({"type": "section", "text": _link(content.inbox, more)})
    return {
        "text": html.escape(content.title, quote=False),
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
        "blocks": blocks,
    }


def _blocks(item: Item) -> list[Block]:
    link = _link(item.url, _("Review") if item.asks else _("Open"))
    return [
        {"type": "section", "text": _plain(f"{item.headline}: {item.summary}")},
        {"type": "context", "elements": [link, _plain(item.details)] if item.details else [link]},
    ]


def _plain(text: str) -> Block:
    return {"type": "plain_text", "text": html.escape(text, quote=False), "emoji": False}


def _link(url: str, label: str) -> Block:
    return {"type": "mrkdwn", "text": f"*<{url}|{label}>*", "verbatim": True}
