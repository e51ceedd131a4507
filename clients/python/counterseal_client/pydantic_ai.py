"""pydantic-ai: a held call is a deferred call, and the run ends with `DeferredToolRequests`."""

import base64
from typing import Any

from pydantic_ai import (
    BinaryContent,
    CallDeferred,
    DeferredToolRequests,
    DeferredToolResults,
    ModelResponse,
    RunContext,
    ToolDefinition,
    ToolFailed,
)
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool
from pydantic_core import SchemaValidator, core_schema

from . import _runs
from ._async import AsyncClient
from ._outcomes import Outcome, Waiting

METADATA = "counterseal"
# The gateway checks the arguments.
_ANY_OBJECT = SchemaValidator(core_schema.dict_schema(core_schema.str_schema()))


class CountersealToolset(AbstractToolset[Any]):
    """The gateway's tools. The agent's `output_type` must include `DeferredToolRequests`."""

    def __init__(self, client: AsyncClient, *, id: str = "counterseal") -> None:
        self._client, self._id = client, id

    @property
    def id(self) -> str:
        return self._id

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        return {
            tool.name: ToolsetTool(
                toolset=self,
                tool_def=ToolDefinition(
                    name=tool.name,
                    description=tool.description,
                    parameters_json_schema=tool.parameters,
                ),
                max_retries=ctx.max_retries,
                args_validator=_ANY_OBJECT,
            )
            for tool in await self._client.tools()
        }

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        client = self._client
        step = _runs.step(client._known, _run_of(ctx), ctx.tool_call_id or "", name, tool_args)
        outcome = await client._run(step)
        if isinstance(outcome, Waiting):
            # Not `ApprovalRequired`: nothing in this process can approve it.
            raise CallDeferred({METADATA: {**_runs.pause(outcome, name), "toolset": self.id}})
        if isinstance(result := _for_the_model(outcome), ToolFailed):
            raise result
        return result

    async def results(
        self, requests: DeferredToolRequests, *, timeout: float = 0
    ) -> DeferredToolResults | None:
        """What to resume the run with, or None if a call still waits after `timeout` seconds.

        It executes what was approved under `release: requester`, and leaves out the deferred calls
        of other toolsets.
        """
        ids: dict[str, str] = {}
        for call in requests.calls:
            held = requests.metadata.get(call.tool_call_id, {}).get(METADATA)
            if held and held["toolset"] == self.id:
                ids[call.tool_call_id] = held["operation_id"]
        if (ended := await self._client._run(_runs.all_ended(ids.values(), timeout))) is None:
            return None
        return DeferredToolResults(calls={call: _for_the_model(ended[ids[call]]) for call in ids})


def _run_of(ctx: RunContext[Any]) -> str:
    """The model's response that made the call, since a resumed run has a new id."""
    for message in reversed(ctx.messages):
        if isinstance(message, ModelResponse):
            if any(call.tool_call_id == ctx.tool_call_id for call in message.tool_calls):
                return f"{message.run_id} {message.timestamp.timestamp()}"
            break
    return f"{ctx.run_id} {ctx.run_step}"  # a call that another tool makes


def _for_the_model(outcome: Outcome) -> Any:
    parts = _runs.content(outcome)
    if not _runs.succeeded(outcome):
        # `ModelRetry` would tell the model to try again, and end the run at the second refusal.
        return ToolFailed(_runs.text(parts))
    if not _runs.has_images(parts):
        return _runs.text(parts)
    return [
        part
        if isinstance(part, str)
        else BinaryContent(base64.b64decode(part.base64), media_type=part.media_type)
        for part in parts
    ]
