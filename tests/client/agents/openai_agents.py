import asyncio
import json
import uuid

from agents import Agent, Runner, RunState, set_tracing_disabled
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

from counterseal_client import AsyncClient
from counterseal_client.openai_agents import CountersealTools

set_tracing_disabled(True)


def scripted(turns):
    def respond(call):
        seen = [each["output"] for each in call.input if each.get("type") == "function_call_output"]
        answered = len(seen)
        for turn in turns:
            if answered == 0:
                return [function_call(tool, args, call_id=id) for id, tool, args in turn]
            answered -= len(turn)
        return [assistant_message(json.dumps(seen))]

    return ScriptedModel([ModelStep.respond(respond)] * (len(turns) + 1))


def run(*arguments, **options):
    return asyncio.run(_run(*arguments, **options))


async def _run(url, token, folder, turns, *, say_yes=False, say_no=None):
    gateway, paused = CountersealTools(AsyncClient(url, token)), folder / "paused.json"
    agent = Agent(name="agent", model=scripted(turns), tools=await gateway.tools())
    if paused.exists():
        state = await RunState.from_string(agent, paused.read_text())
        if say_no is not None:
            state.reject(state.get_interruptions()[0], rejection_message="No.", **say_no)
        if say_yes:
            for item in state.get_interruptions():
                state.approve(item, always_approve=True)
        elif not await gateway.ready(state):
            return None
        result = await Runner.run(agent, state)
    else:
        result = await Runner.run(agent, "Go", context={"run_id": uuid.uuid4().hex})
    if not result.interruptions:
        return json.loads(result.final_output)
    paused.write_text(result.to_state().to_string())
    return None
