"""Mailpit: sending and reading mail."""

import re
from typing import Any

from approvals.types import Json
from gateway.packs import Context, Unacceptable

OPENAPI_AT = "api/v1/swagger.json"
UNPICKED = ("ReleaseMessageParams", "LinkCheckParams", "HTMLCheckParams", "SpamAssassinCheckParams")

_ADDRESS = re.compile(r"[A-Za-z0-9._+'=-]+@[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)*")


def prepare(tool: str, arguments: Json, context: Context) -> Json:
    body = arguments.get("body")
    if tool == "DeleteSearchParams":
        raise Unacceptable("A search can match every message. Delete messages by their IDs.")
    if tool == "DeleteMessagesParams" and not (isinstance(body, dict) and body.get("IDs")):
        raise Unacceptable("Without IDs Mailpit deletes every message. Name them in body.IDs.")
    if tool == "SendMessageParams" and isinstance(body, dict):
        return arguments | {"body": _message(body)}
    if tool == "ReleaseMessageParams" and isinstance(body, dict):
        return arguments | {"body": body | {"To": _addresses(body.get("To"), "body.To")}}
    return arguments


def _message(body: Json) -> Json:
    lists = {
        name: _addresses(body[name], f"body.{name}")
        for name in ("From", "To", "Cc", "Bcc", "ReplyTo")
        if name in body
    }
    if not any(lists.get(name) for name in ("To", "Cc", "Bcc")):
        raise Unacceptable("body.To: name at least one recipient")
    headers = body.get("Headers")
    for name in headers if isinstance(headers, dict) else ():
        # Any other could name a recipient, a sender or the message itself.
        if not re.fullmatch(r"(?i)x-[a-z0-9-]+|in-reply-to|references", name):
            raise Unacceptable(
                "body.Headers: only In-Reply-To, References and X- headers are taken"
            )
    return body | lists


def _addresses(value: Any, where: str) -> Any:
    """One plain address each, so that a grant on `*@example.com` means what it says."""
    if isinstance(value, list):
        return [_addresses(item, where) for item in value]
    if isinstance(value, dict):
        return value | {"Email": _addresses(value.get("Email"), f"{where}.Email")}
    if not isinstance(value, str) or not _ADDRESS.fullmatch(value):
        raise Unacceptable(f"{where}: must be one plain address, such as name@example.com")
    return value.lower()


def mailpit_recipients(body: Json) -> list[str]:
    named = [person["Email"] for name in ("To", "Cc") for person in body.get(name, ())]
    return sorted({*named, *body.get("Bcc", ())})


def mailpit_delivered(messages: list[Json]) -> Json:
    people = [p for m in messages for name in ("To", "Cc", "Bcc") for p in m[name] or ()]
    return {"messages": len(messages), "recipients": sorted({p["Address"] for p in people})}


FUNCTIONS = (mailpit_recipients, mailpit_delivered)
