"""An HTTP response as a tool's result."""

import base64
from email.message import Message
from typing import Any

import orjson

from approvals.types import Json
from gateway.connectors.base import NEXT_PAGE, Result
from gateway.connectors.masking import Masker
from gateway.outbound import retry_after
from gateway.outbound.client import Response


def as_tool_result(response: Response, mask: Masker) -> Json:
    return mask.result(_unmasked(response, mask))


def as_result(response: Response, mask: Masker, next_page: Json | None = None) -> Result:
    status, headers = response.status, response.headers
    meta = {"_meta": {NEXT_PAGE: next_page}} if next_page and status < 300 else {}
    true = _unmasked(response, None) | meta
    result = Result(
        true,
        status,
        {name: headers[name] for name in ("etag", "location") if name in headers},
        rejected=400 <= status < 500 and status != 408,
        retry_after=retry_after.seconds(headers) if status == 429 else None,
    )
    escaped = "\\u" in result.text
    return mask.answer(result, mask.result(_unmasked(response, mask) | meta) if escaped else None)


def _unmasked(response: Response, mask: Masker | None) -> Json:
    header = Message()
    header["content-type"] = response.headers.get("content-type", "application/octet-stream")
    failed = response.status >= 300 and response.status != 303
    text = _text(response.body, header)
    if text is None:
        return {"content": [_binary(response, header.get_content_type())], "isError": failed}
    result: Json = {"isError": failed}
    parsed = _json(text)
    # JSON may escape any character, as .NET does a `+`. Written afresh, the mask finds a secret.
    if mask and "\\u" in text and mask.value(parsed) is not parsed:
        text = orjson.dumps(parsed).decode()
    if not failed and isinstance(parsed, dict):
        result["structuredContent"] = parsed
    if failed:
        result["_meta"] = {"dev.counterseal/status": response.status}
    text = text if text.strip() else f"HTTP {response.status}"
    return result | {"content": [{"type": "text", "text": text}]}


def _text(body: bytes, header: Message) -> str | None:
    try:
        return body.decode(header.get_content_charset() or "utf-8").removeprefix("\ufeff")
    except (LookupError, ValueError):
        textual = header.get_content_maintype() == "text" or "json" in header.get_content_subtype()
        return body.decode(errors="replace") if textual else None


def _json(text: str) -> Any:
    """None unless it can be written again: the reader takes deeper nesting than the writer."""
    try:
        parsed = orjson.loads(text)
        orjson.dumps([[parsed]])
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        return None
    return parsed


def _binary(response: Response, media_type: str) -> Json:
    data = base64.b64encode(response.body).decode()
    if media_type.startswith("image/"):
        return {"type": "image", "data": data, "mimeType": media_type}
    resource = {"uri": "counterseal:response", "mimeType": media_type, "blob": data}
    return {"type": "resource", "resource": resource}
