"""The OpenAI Agents SDK: a held call is an interruption, and a run resumes from its `RunState`."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from agents import (
    FunctionTool,
    RunContextWrapper,
    RunState,
    ToolApprovalItem,
    ToolOutputImage,
    ToolOutputText,
    UserError,
)
from agents import Tool as AgentsTool
from agents.tool_context import ToolContext

from . import _runs
from ._async import AsyncClient
from ._outcomes import Json, NotRun, Operation, Outcome, Waiting
from ._tools import Tool


class CountersealTools:
    """The gateway's tools. Each run needs a `run_id` of its own in its context.

    The SDK keeps no id of a run, but it stores the context with the run's state.
    """

    def __init__(self, client: AsyncClient) -> None:
        self._client = client
        # What `needs_approval` has learnt, by key, until the SDK invokes the tool.
        self._ended: dict[str, Outcome] = {}

    async def tools(self) -> list[AgentsTool]:
        return [self._function_tool(tool) for tool in await self._client.tools()]

    async def held(self, state: RunState[Any, Any]) -> list[Operation]:
        """The operations for which the run is paused, as they stand now."""
        return [operation for _, operation in await self._paused(state) if operation]

    async def ready(self, state: RunState[Any, Any], *, timeout: float = 0) -> bool:
        """Whether every held call has ended, within `timeout` seconds. If so, the state can be run.

        It cancels what `state.reject` has rejected, executes what was approved under
        `release: requester`, and leaves the interruptions of other tools to the caller.
        """
        decisions = list(_decisions(state.to_json()))
        to_report: list[tuple[ToolApprovalItem, Operation | None]] = []
        for item, operation in await self._paused(state):
            if operation and _is_rejected(item, decisions):
                operation = await self._client.cancel(operation)
                # If that came too late, the model must not be told that the call was rejected.
                if isinstance(operation, NotRun):
                    continue
            to_report.append((item, operation))
        for item, operation in to_report:
            if operation and item.name not in self._client._known:
                # The SDK would drop the call, and pause again without saying why.
                raise UserError(
                    f"The gateway no longer lists {item.name}, whose operation {operation.id} is "
                    f"{operation.status}. Resume once its target is open and its grant is back."
                )
        ids = [operation.id for _, operation in to_report if operation and operation.id]
        if await self._client._run(_runs.all_ended(ids, timeout)) is None:
            return False
        for item, _ in to_report:
            state.approve(item)  # This lets the tool report the outcome, be it a rejection.
        return True

    async def _paused(
        self, state: RunState[Any, Any]
    ) -> list[tuple[ToolApprovalItem, Operation | None]]:
        run = _run_id(state.to_json()["context"]["context"])
        found: list[tuple[ToolApprovalItem, Operation | None]] = []
        for item in state.get_interruptions():
            if not item.call_id or not item.name:
                continue
            is_listed = item.name in self._client._known
            # The SDK also pauses, unasked, for arguments that it cannot read.
            if (given := _object(item.arguments)) is None:
                found += [(item, None)] if is_listed else []
                continue
            operation = await self._client.find(_runs.key_of(run, item.call_id, item.name, given))
            if operation:
                found.append((item, operation))
            elif is_listed:
                raise UserError(
                    f"The gateway has no operation for the call {item.call_id}. Resume with the "
                    "run_id, operator and agent with which the run began."
                )
        return found

    def _function_tool(self, tool: Tool) -> FunctionTool:
        async def step(run: str, call_id: str, given: Json) -> Outcome:
            client = self._client
            return await client._run(_runs.step(client._known, run, call_id, tool.name, given))

        # The only place at which the SDK can pause, so the call is filed here.
        async def must_pause(context: RunContextWrapper[Any], given: Json, call_id: str) -> bool:
            run = _run_id(context.context)
            outcome = await step(run, call_id, given)
            if isinstance(outcome, Waiting):
                return True
            self._ended[_runs.key_of(run, call_id, tool.name, given)] = outcome
            return False

        async def invoke(context: ToolContext[Any], arguments: str) -> Any:
            if (given := _object(arguments.strip() or "{}")) is None:
                return "Not run: the arguments are not a JSON object."
            run, call_id = _run_id(context.context), context.tool_call_id
            ended = self._ended.pop(_runs.key_of(run, call_id, tool.name, given), None)
            # After `RunState.approve` it may still be waiting, and then the model is told so.
            return _for_the_model(ended or await step(run, call_id, given))

        return FunctionTool(
            name=tool.name,
            description=tool.description,
            params_json_schema=tool.parameters,
            on_invoke_tool=invoke,
            strict_json_schema=False,
            needs_approval=must_pause,
        )


def _run_id(context: Any) -> str:
    run = (
        context.get("run_id") if isinstance(context, Mapping) else getattr(context, "run_id", None)
    )
    if not run:
        raise UserError(
            "Counterseal's tools need an id for each run, to tell a replay from a new call: "
            'Runner.run(..., context={"run_id": uuid.uuid4().hex})'
        )
    return str(run)


def _decisions(stored: Any) -> Iterator[Json]:
    """Of a stored state, and of the states of agents that it runs as tools."""
    if isinstance(stored, dict):
        yield from stored.get("function_tool_approvals", ())
        stored = list(stored.values())
    for each in stored if isinstance(stored, list) else ():
        yield from _decisions(each)


def _is_rejected(item: ToolApprovalItem, decisions: list[Json]) -> bool:
    return any(
        item.call_id in decision["rejected"]
        or (decision.get("default_decision") is False and item.call_id not in decision["approved"])
        for decision in (each["decision"] for each in decisions if each["tool_key"] == item.name)
    )


def _object(arguments: str | None) -> Json | None:
    try:
        value = json.loads(arguments or "")
        json.dumps(value, allow_nan=False)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def _for_the_model(outcome: Outcome) -> Any:
    parts = _runs.content(outcome)
    if not _runs.has_images(parts):
        return _runs.text(parts)
    return [
        ToolOutputText(text=part)
        if isinstance(part, str)
        else ToolOutputImage(image_url=f"data:{part.media_type};base64,{part.base64}")
        for part in parts
    ]
