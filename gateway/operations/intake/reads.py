"""An allowed read: forwarded at once, and recorded before anyone sees its result."""

import asyncio
from dataclasses import replace

from gateway.connectors.base import (
    NEXT_PAGE,
    NotConnected,
    Oversized,
    Progress,
    Result,
    TargetError,
)
from gateway.connectors.http import pages
from gateway.operations.call.incoming import Call
from gateway.operations.records import recording
from gateway.operations.upstream import calling
from gateway.operations.upstream.sessions import joining
from gateway.policy.refusals import Code, Refusal


class Unanswered(Exception):
    """The gate allowed the read, and the target gave no usable answer."""

    def __init__(self, error: TargetError) -> None:
        super().__init__(str(error))
        self.code = Code.LIMIT_EXCEEDED if isinstance(error, Oversized) else Code.TARGET_UNAVAILABLE


async def forward(call: Call, on_progress: Progress | None) -> Result:
    async def record(outcome: str) -> None:
        await recording.allowed(call.caller, {**call.described(), "outcome": outcome})

    try:
        result = await calling.read(
            call.book,
            call.tool,
            call.arguments,
            on_progress,
            call.resources,
            requester=call.requester,
        )
    except NotConnected as error:
        raise Refusal(Code.NOT_CONNECTED, str(error)) from None
    except TargetError as error:
        await record("unanswered")
        await joining.refuse_if_lost(call)
        raise Unanswered(error) from None
    except asyncio.CancelledError:
        # The client hung up, but the target was asked all the same.
        await record("abandoned")
        raise
    await record("error" if result.is_error else "ok")
    return _with_next_page(result) if call.tool.binding else result


def _with_next_page(result: Result) -> Result:
    """In words, since few clients show `_meta`. Only here: a contract reads the text as JSON."""
    if (page := result.body.get("_meta", {}).get(NEXT_PAGE)) is None:
        return result
    content = [*result.body["content"], {"type": "text", "text": pages.in_words(page)}]
    return replace(result, body=result.body | {"content": content})
