import asyncio
import json

from pydantic import TypeAdapter
from pydantic_ai import (
    Agent,
    DeferredToolRequests,
    ModelMessagesTypeAdapter,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
)
from pydantic_ai.models.function import FunctionModel

from counterseal_client import AsyncClient
from counterseal_client.pydantic_ai import CountersealToolset

REQUESTS = TypeAdapter(DeferredToolRequests)


def scripted(turns):
    def respond(messages, info):
        turn = sum(isinstance(message, ModelResponse) for message in messages)
        if turn < len(turns):
            return ModelResponse([ToolCallPart(tool, args, id) for id, tool, args in turns[turn]])
        parts = [part for message in messages for part in message.parts]
        seen = [part.content for part in parts if isinstance(part, ToolReturnPart)]
        return ModelResponse([TextPart(json.dumps(seen, default=lambda each: each.media_type))])

    return FunctionModel(respond)


def run(*arguments):
    return asyncio.run(_run(*arguments))


async def _run(url, token, folder, turns):
    toolset = CountersealToolset(AsyncClient(url, token))
    agent = Agent(scripted(turns), toolsets=[toolset], output_type=[str, DeferredToolRequests])
    history, paused = folder / "history.json", folder / "paused.json"
    if not paused.exists():
        result = await agent.run("Go")
    elif results := await toolset.results(REQUESTS.validate_json(paused.read_bytes())):
        messages = ModelMessagesTypeAdapter.validate_json(history.read_bytes())
        result = await agent.run(message_history=messages, deferred_tool_results=results)
    else:
        return None
    if isinstance(result.output, str):
        return json.loads(result.output)
    history.write_bytes(result.all_messages_json())
    paused.write_bytes(REQUESTS.dump_json(result.output))
    return None
