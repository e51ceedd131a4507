"""LangGraph: a held call is an `interrupt`, and the graph resumes from its checkpoint."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import BaseTool, StructuredTool
from langgraph.prebuilt import ToolNode, ToolRuntime
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import interrupt

from . import _runs
from ._outcomes import Json, Outcome, Waiting
from ._sync import Client
from ._tools import Tool

_RUNTIME = "counterseal_runtime"
# A ToolNode runs its calls in threads, which share one count of interrupts.
_interrupting = threading.Lock()


def counterseal_tools(client: Client) -> list[BaseTool]:
    """The gateway's tools, for a `ToolNode` in a graph with a checkpointer, sync or async."""
    return [_tool(client, tool) for tool in client.tools()]


def counterseal_node(client: Client, tools: Sequence[BaseTool | Callable[..., Any]]) -> ToolNode:
    """A `ToolNode` that also reports on a held call whose tool the gateway no longer lists.

    A plain one tells the model that there is no such tool, although the call may have run.
    """

    def filed_earlier(request: ToolCallRequest) -> ToolMessage | None:
        name, call_id = request.tool_call["name"], request.tool_call["id"] or ""
        key = _runs.key_of(_run_of(request.runtime), call_id, name, request.tool_call["args"])
        operation = client.find(key)
        return _once_ended(client.execute(operation), name, call_id) if operation else None

    def run(request: ToolCallRequest, execute: Callable[[ToolCallRequest], Any]) -> Any:
        told = None if request.tool else filed_earlier(request)
        return told or execute(request)

    async def arun(
        request: ToolCallRequest, execute: Callable[[ToolCallRequest], Awaitable[Any]]
    ) -> Any:
        told = None if request.tool else await asyncio.to_thread(filed_earlier, request)
        return told or await execute(request)

    return ToolNode(tools, wrap_tool_call=run, awrap_tool_call=arun)


class _GatewayTool(StructuredTool):
    """Passes the arguments as one value. LangChain would overwrite one that is named `config`."""

    def run(self, tool_input: str | Json, *args: Any, **kwargs: Any) -> Any:
        return super().run(_nested(tool_input), *args, **kwargs)

    async def arun(self, tool_input: str | Json, *args: Any, **kwargs: Any) -> Any:
        return await super().arun(_nested(tool_input), *args, **kwargs)


def _nested(tool_input: str | Json) -> Json:
    if isinstance(tool_input, str) or not isinstance(tool_input.get(_RUNTIME), ToolRuntime):
        raise TypeError("Counterseal's tools run in a ToolNode. Elsewhere, use Client.call.")
    arguments = dict(tool_input)
    return {_RUNTIME: arguments.pop(_RUNTIME), "arguments": arguments}


def _tool(client: Client, tool: Tool) -> BaseTool:
    def call(arguments: Json, counterseal_runtime: ToolRuntime[Any, Any]) -> ToolMessage:
        run, call_id = _run_of(counterseal_runtime), counterseal_runtime.tool_call_id or ""
        outcome = client._run(_runs.step(client._known, run, call_id, tool.name, arguments))
        return _once_ended(outcome, tool.name, call_id)

    return _GatewayTool(
        name=tool.name, description=tool.description, args_schema=tool.parameters, func=call
    )


def _run_of(runtime: ToolRuntime[Any, Any]) -> str:
    """The message that made the call. Unlike the task, it is the same in a fork of the thread."""
    settings, state = runtime.config.get("configurable", {}), runtime.state
    thread = settings.get("thread_id")
    messages = (
        state.get("messages") if isinstance(state, dict) else getattr(state, "messages", state)
    )
    for message in reversed(messages if isinstance(messages, list) else []):
        if isinstance(message, AIMessage):
            made_it = any(call["id"] == runtime.tool_call_id for call in message.tool_calls)
            if made_it and message.id and thread is not None:
                return f"{thread} {message.id}"
            break
    if not (task := settings.get("checkpoint_ns")):
        raise TypeError("Counterseal's tools run inside a graph. Elsewhere, use Client.call.")
    return f"{thread} {task}"


def _once_ended(outcome: Outcome, tool: str, call_id: str) -> ToolMessage:
    # `interrupt` returns each earlier resume value before it pauses. None of them decides.
    while isinstance(outcome, Waiting):
        with _interrupting:
            interrupt(_runs.pause(outcome, tool))
    parts = _runs.content(outcome)
    blocks: list[str | Json] = [
        {"type": "text", "text": part}
        if isinstance(part, str)
        else {"type": "image", "base64": part.base64, "mime_type": part.media_type}
        for part in parts
    ]
    return ToolMessage(
        blocks if _runs.has_images(parts) else _runs.text(parts),
        name=tool,
        tool_call_id=call_id,
        status="success" if _runs.succeeded(outcome) else "error",
    )
