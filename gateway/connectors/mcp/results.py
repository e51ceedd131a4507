"""From a server's reply to a Result: whole, but for what belongs to this one hop."""

import re
from dataclasses import replace
from typing import Any

import orjson

from approvals.types import Json

from ..base import MASKED, Ambiguous, Result
from ..masking import Masker
from .session import error_code, error_text
from .wire import Reply

# Parse error, invalid request, unknown method, invalid parameters, header mismatch, version.
_NOTHING_RAN = {-32700, -32600, -32601, -32602, -32020, -32022}
_MISSING_CAPABILITY = -32021  # of ours as a client: nothing ran, whatever its words
# Both official SDKs also use "invalid parameters" after a tool has run: TypeScript's when its
# output is bad, Python's, in these words, for any validation error that escapes from it.
_AFTER_THE_FACT = re.compile(r"(?i)output|structured content|result|^invalid request parameters$")

_HOP_KEYS = ("resultType", "ttlMs", "cacheScope")
_HOP_META = ("io.modelcontextprotocol/serverInfo", MASKED)
_OURS = "dev.counterseal/"


def interpret(reply: Reply, mask: Masker) -> Result:
    body = reply.message.get("result")
    if reply.message.get("error") is not None:
        return _error(reply, mask)
    if not isinstance(body, dict):
        raise Ambiguous("The target's reply holds neither a result nor an error.")
    if (kind := body.get("resultType", "complete")) == "input_required":
        text = "The target asked its client for more input, which Counterseal does not relay."
        return Result(_failure(text))
    if kind != "complete":
        raise Ambiguous("The target answered with a kind of result that was not asked for.")
    for key in _HOP_KEYS:
        body.pop(key, None)
    if isinstance(meta := body.pop("_meta", None), dict):
        # A target must not speak in our name, as by attaching an envelope of its own.
        meta = {k: v for k, v in meta.items() if k not in _HOP_META and not k.startswith(_OURS)}
        if meta:
            body["_meta"] = meta
    if not _is_content(body.get("content", [])) or body.get("isError") not in (None, True, False):
        raise Ambiguous("The target's result is not valid MCP.")
    return mask.answer(Result(body))


def _error(reply: Reply, mask: Masker) -> Result:
    code, text, error = error_code(reply), error_text(reply), reply.message["error"]
    rejected = (
        reply.turned_away
        or code == _MISSING_CAPABILITY
        or (code in _NOTHING_RAN and not _AFTER_THE_FACT.search(text))
    )
    if isinstance(error, dict) and error.get("data") not in (None, ""):
        mask.value(error["data"])  # refuses what is nested too deeply to be written
        text += "\n" + orjson.dumps(error["data"]).decode()
    failure = Result(_failure(text), rejected=rejected, error_code=code)
    return mask.answer(replace(failure, retry_after=reply.retry_after))


def _failure(text: str) -> Json:
    return {"content": [{"type": "text", "text": text}], "isError": True}


def _is_content(blocks: Any) -> bool:
    return isinstance(blocks, list) and all(
        isinstance(block, dict)
        and isinstance(block.get("type"), str)
        and (block["type"] != "text" or isinstance(block.get("text"), str))
        for block in blocks
    )
