"""pydantic-ai, the OpenAI Agents SDK and LangGraph, each with a scripted model."""

import asyncio
import json
import shutil
import threading
from dataclasses import make_dataclass
from importlib import import_module

import pytest
from mcp import types

from approvals.models import Operation
from counterseal_client import AsyncClient, Unreachable, _connection
from gateway.operations.actions import edits
from tests.gate.rules import ALLOW, BY_REQUESTER, HOLD, pass_the_deadline
from tests.support import bank_server

from .support import PAY, paid, payment

ONE_PAYMENT = [[["call_1", PAY, payment()]]]
SET_LIMIT = [[["call_1", "bank_set_limit", {"account": "acme-1", "limit": 5}]]]
READ = [[["call_1", "bank_get_account", {"account": "acme-1"}]]]


@pytest.fixture(params=["pydantic_ai", "openai_agents", "langgraph"])
def framework(request):
    return request.param


@pytest.fixture
def run(gateway, framework, tmp_path):
    """Each call makes the agent anew, and has only the folder to resume from."""

    def go(turns, name="run", **options):
        (folder := tmp_path / name).mkdir(exist_ok=True)
        module = import_module(f"tests.client.agents.{framework}")
        return module.run(gateway.url, gateway.agent().token, folder, turns, **options)

    return go


def only(framework):
    return pytest.mark.parametrize("framework", [framework])


# The other tests show that the OpenAI Agents SDK takes both of these paths.
by_id_and_by_replay = pytest.mark.parametrize("framework", ["pydantic_ai", "langgraph"])


def pending():
    return Operation.objects.get(status="pending").pk


def statuses(seen):
    return [json.loads(each)["status"] for each in seen]


def approve(gateway):
    gateway.approve(held := pending())
    gateway.settled(held)


def test_a_run_resumes_after_approval_rejection_an_edit_and_expiry(gateway, bank, configure, run):
    configure(HOLD, contracts={"send_payment": {"editable": ["cents"]}})
    amounts = (100, 200, 300, 400)
    turns = [[[f"call_{cents}", PAY, payment(cents)] for cents in amounts]]

    assert run(turns) is None
    approved, rejected, edited, expired = held = list(Operation.objects.order_by("amount_minor"))
    assert paid(bank) == []

    gateway.approve(approved.pk)
    gateway.reject(rejected.pk, comment="Wrong roofer")
    edits.edit_and_approve(gateway.caller("approver"), edited.pk, edited.digest, {"cents": 30})
    pass_the_deadline(expired.pk)
    for operation in held:
        gateway.settled(operation.pk)

    seen = {told["operation_id"]: told for told in map(json.loads, run(turns))}
    told = [seen[operation.pk] for operation in held]
    assert [each["status"] for each in told] == ["verified", "rejected", "verified", "expired"]
    assert told[0]["observed"] == {"payments": [100]}
    assert "Wrong roofer" in told[1]["reason"]
    assert told[2]["edited"]["arguments"]["cents"] == 30
    assert (paid(bank), Operation.objects.count()) == ([30, 100], 4)


def test_resuming_approves_nothing_and_resuming_twice_pays_once(
    gateway, bank, configure, run, tmp_path
):
    configure(HOLD)

    assert [run(ONE_PAYMENT) for _ in range(3)] == [None] * 3
    assert (paid(bank), Operation.objects.count()) == ([], 1)
    approve(gateway)
    shutil.copytree(tmp_path / "run", tmp_path / "copy")

    first, again = run(ONE_PAYMENT), run(ONE_PAYMENT, "copy")
    assert (statuses(first), again) == (["verified"], first)
    assert not json.loads(first[0])["replayed"]
    assert (paid(bank), Operation.objects.count()) == ([100], 1)


def test_a_run_waits_for_all_its_calls_and_can_pause_again(gateway, bank, configure, run, library):
    configure(HOLD)
    turns = [[["a", PAY, payment(1)], ["b", PAY, payment(2)]], [["c", PAY, payment(3)]]]

    for cents in (1, 2):
        assert run(turns) is None
        gateway.approve(held := Operation.objects.get(amount_minor=cents).pk)
        gateway.settled(held)
    assert run(turns) is None
    library.cancel(pending())

    assert statuses(run(turns)) == ["verified", "verified", "cancelled"]
    assert paid(bank) == [1, 2]


def test_the_same_call_id_in_another_run_is_another_call(bank, configure, run):
    configure(ALLOW)
    turns = [[["call_1", "bank_create_note", {"account": "acme-1", "text": "Called"}]]]

    assert statuses(run(turns, "monday") + run(turns, "tuesday")) == ["verified"] * 2
    assert len(bank.effects()) == 2


@pytest.mark.parametrize("framework", ["pydantic_ai", "langgraph"])
def test_the_same_call_id_in_a_later_turn_is_another_call(bank, configure, run):
    """The OpenAI Agents SDK does not let a run use a call id twice."""
    configure(ALLOW)
    note = {"account": "acme-1", "text": "Called", "counterseal_key": "the model's own"}

    assert statuses(run([[["call_1", "bank_create_note", note]]] * 2)) == ["verified"] * 2
    assert len(bank.effects()) == 2


def test_resuming_executes_what_waits_for_its_requester(gateway, bank, configure, run):
    configure(BY_REQUESTER)
    assert run(ONE_PAYMENT) is None
    gateway.approve(pending())
    assert paid(bank) == []

    assert statuses(run(ONE_PAYMENT)) == ["verified"]
    assert paid(bank) == [100]


@by_id_and_by_replay
def test_a_mismatch_and_an_unknown_outcome_are_told_as_they_are(gateway, bank, configure, run):
    configure(HOLD)
    for cents, fault, status, executed in (
        (100, "do_other", "mismatch", "yes"),
        (200, "drop_request", "unknown", "unknown"),
    ):
        turns = [[["call_1", PAY, payment(cents)]]]
        run(turns, fault)
        bank.fault("send_payment", fault)
        approve(gateway)

        [told] = map(json.loads, run(turns, fault))
        assert (told["status"], told["executed"]) == (status, executed)
    assert (paid(bank), len(bank.calls("send_payment"))) == ([101], 2)


def test_a_write_that_ran_is_not_called_denied_when_its_replay_is(gateway, bank, configure, run):
    config = configure(HOLD)
    run(ONE_PAYMENT)
    approve(gateway)
    config["grants"][0]["classes"] = ["read", "write"]
    config["grants"].append({**config["grants"][0], "classes": ["operate"], "resources": ["other"]})
    gateway.apply(config)

    assert statuses(run(ONE_PAYMENT)) == ["verified"]
    assert paid(bank) == [100]


@by_id_and_by_replay
def test_a_call_is_still_followed_when_its_tool_is_no_longer_listed(gateway, bank, configure, run):
    config = configure(HOLD)
    turns = [[["a", PAY, payment(1)], ["b", PAY, payment(2)]]]
    run(turns)
    gateway.approve(first := Operation.objects.get(amount_minor=1).pk)
    gateway.settled(first)
    config["grants"][0]["classes"] = ["read"]
    gateway.apply(config)

    assert (statuses(run(turns)), paid(bank)) == (["verified", "revoked"], [1])


def test_an_outage_at_the_resume_reaches_the_program_and_loses_nothing(
    gateway, bank, configure, run, monkeypatch
):
    def only_the_list(response, real=_connection.result_of):
        if b"tools/list" not in response.request.content:
            raise Unreachable("It is down.")
        return real(response)

    configure(HOLD)
    run(ONE_PAYMENT)
    approve(gateway)
    with monkeypatch.context() as outage, pytest.raises(Unreachable):
        outage.setattr(_connection, "result_of", only_the_list)
        run(ONE_PAYMENT)

    assert (statuses(run(ONE_PAYMENT)), paid(bank)) == (["verified"], [100])


@only("openai_agents")
def test_the_sdk_cannot_resume_until_the_tool_is_listed_again(gateway, bank, configure, run):
    from agents import UserError

    config = configure(HOLD)
    run(ONE_PAYMENT)
    approve(gateway)
    gateway.apply({**config, "grants": [{**config["grants"][0], "classes": ["read"]}]})

    with pytest.raises(UserError, match=f"no longer lists {PAY}, .* is verified"):
        run(ONE_PAYMENT)
    gateway.apply(config)

    assert (statuses(run(ONE_PAYMENT)), paid(bank)) == (["verified"], [100])


@only("langgraph")
def test_a_tool_that_never_existed_is_refused_by_the_node(configure, run):
    configure(HOLD)

    [told] = run([[["call_1", "pay_everyone", {}]]])

    assert "not a valid tool" in told


def test_reads_and_refusals_do_not_pause_or_end_the_run(bank, configure, run):
    configure(HOLD)
    odd = payment(config={"a": 1}, runtime="x", self=1)
    refused = [[["call_2", PAY, payment(account="other")]], [["call_3", PAY, odd]]]

    read, *told = run([*READ, *refused])

    assert json.loads(read) == {"account": "acme-1", "limit": 1000}
    assert [json.loads(each)["code"] for each in told] == ["forbidden", "invalid_arguments"]
    assert len(bank.calls()) == 1


@by_id_and_by_replay
def test_a_held_read_is_not_asked_for_again_on_resuming(gateway, bank, configure, run):
    configure({"then": "approve"}, contracts={"get_account": {"repeat_window": "0s"}})
    assert run(READ) is None
    approve(gateway)

    [told] = map(json.loads, run(READ))

    assert json.loads(told["result"])["limit"] == 1000
    assert len(bank.calls("get_account")) == 1


@by_id_and_by_replay
def test_a_models_plan_pauses_too(gateway, bank, configure, run):
    configure(HOLD)
    steps = [{"tool": PAY, "arguments": payment(cents)} for cents in (1, 2)]
    turns = [[["call_1", "submit_plan", {"title": "Pay twice", "steps": steps}]]]
    assert run(turns) is None
    approve(gateway)

    [told] = map(json.loads, run(turns))

    assert (told["status"], paid(bank)) == ("verified", [1, 2])
    assert "earlier call" not in told["next"]


@only("openai_agents")
def test_the_sdks_own_approval_is_not_a_persons(bank, configure, run):
    configure(HOLD)
    turns = [*ONE_PAYMENT, [["call_2", PAY, payment(200)]]]
    run(turns)

    assert statuses(run(turns, say_yes=True)) == ["pending", "pending"]
    assert (paid(bank), Operation.objects.count()) == ([], 2)


@only("openai_agents")
@pytest.mark.parametrize("always", [False, True])
def test_the_sdks_own_rejection_withdraws_the_call(gateway, bank, configure, run, always):
    configure(BY_REQUESTER)
    turns = [[["a", PAY, payment(1)], ["b", PAY, payment(2)]]]
    run(turns)
    for operation in Operation.objects.all():
        gateway.approve(operation.pk)

    assert "No." in run(turns, say_no={"always_reject": always})
    assert Operation.objects.get(amount_minor=1).status == "cancelled"
    assert paid(bank) == ([] if always else [2])


@only("openai_agents")
def test_a_rejection_that_comes_too_late_does_not_hide_the_payment(gateway, bank, configure, run):
    configure(HOLD)
    run(ONE_PAYMENT)
    approve(gateway)

    assert (statuses(run(ONE_PAYMENT, say_no={})), paid(bank)) == (["verified"], [100])


def test_a_rejection_reaches_a_call_of_an_agent_that_runs_as_a_tool(gateway, configure):
    from agents import Agent, Runner, RunState

    from counterseal_client.openai_agents import CountersealTools

    from .agents.openai_agents import scripted

    configure(HOLD)
    tools = CountersealTools(AsyncClient(gateway.url, gateway.agent().token))
    clerk = Agent("clerk", model=scripted(ONE_PAYMENT), tools=asyncio.run(tools.tools()))
    asks = scripted([[["ask", "clerk", {"input": "Pay"}]]])
    agent = Agent("agent", model=asks, tools=[clerk.as_tool("clerk", "Pays")])
    stored = asyncio.run(Runner.run(agent, "Go", context={"run_id": "1"})).to_state().to_string()
    state = asyncio.run(RunState.from_string(agent, stored))
    state.reject(*state.get_interruptions())

    assert asyncio.run(tools.ready(state))
    assert Operation.objects.get().status == "cancelled"


@only("openai_agents")
def test_a_run_that_is_resumed_under_another_id_files_nothing(configure, run, tmp_path):
    from agents import UserError

    configure(HOLD)
    run(ONE_PAYMENT)
    state = json.loads((stored := tmp_path / "run/paused.json").read_text())
    state["context"]["context"]["run_id"] = "another"
    stored.write_text(json.dumps(state))

    with pytest.raises(UserError, match="no operation for the call call_1"):
        run(ONE_PAYMENT)
    assert Operation.objects.count() == 1


@only("openai_agents")
def test_arguments_that_are_not_json_are_reported_to_the_model(configure, run):
    configure(HOLD)
    turns = [[["call_1", PAY, '{"cents": ']]]

    assert (run(turns) or run(turns)) == ["Not run: the arguments are not a JSON object."]
    assert not Operation.objects.exists()


def test_an_image_reaches_the_model_as_an_image(configure, run, monkeypatch):
    configure(HOLD)
    image = types.ImageContent(type="image", data="aGVsbG8=", mime_type="image/png")
    monkeypatch.setattr(bank_server, "read", lambda *_: types.CallToolResult(content=[image]))

    [seen] = run(READ)

    assert not isinstance(seen, str) and "image/png" in json.dumps(seen)


def test_a_streamed_run_with_a_dataclass_as_its_context(gateway, bank, configure):
    from agents import Agent, Runner, RunState

    from counterseal_client.openai_agents import CountersealTools

    from .agents.openai_agents import scripted

    async def streamed(agent, given, **options):
        result = Runner.run_streamed(agent, given, **options)
        async for _ in result.stream_events():
            pass
        return result

    configure(HOLD)
    tools = CountersealTools(AsyncClient(gateway.url, gateway.agent().token))
    agent = Agent("agent", model=scripted(ONE_PAYMENT), tools=asyncio.run(tools.tools()))
    context = make_dataclass("Context", ["run_id"])("run-1")
    stored = asyncio.run(streamed(agent, "Go", context=context)).to_state().to_string()
    state = asyncio.run(RunState.from_string(agent, stored, context_override=context))
    assert [each.id for each in asyncio.run(tools.held(state))] == [pending()]
    gateway.approve(pending())

    assert asyncio.run(tools.ready(state, timeout=60))
    seen = json.loads(asyncio.run(streamed(agent, state)).final_output)
    assert (statuses(seen), paid(bank)) == (["verified"], [100])


def test_the_sdk_needs_an_id_for_the_run(gateway, configure):
    from agents import Agent, Runner, UserError

    from counterseal_client.openai_agents import CountersealTools

    from .agents.openai_agents import scripted

    configure(HOLD)
    tools = asyncio.run(CountersealTools(AsyncClient(gateway.url, gateway.agent().token)).tools())

    with pytest.raises(UserError, match="an id for each run"):
        asyncio.run(Runner.run(Agent("agent", model=scripted(ONE_PAYMENT), tools=tools), "Go"))
    assert not Operation.objects.exists()


def test_pydantic_ai_replays_a_step_whose_result_was_never_stored(gateway, bank, configure):
    from pydantic_ai import Agent, ModelMessagesTypeAdapter

    from counterseal_client.pydantic_ai import CountersealToolset

    from .agents.pydantic_ai import scripted

    configure(ALLOW)
    toolset = CountersealToolset(AsyncClient(gateway.url, gateway.agent().token))
    agent = Agent(scripted(SET_LIMIT), toolsets=[toolset])
    first = asyncio.run(agent.run("Go"))
    until_the_call = ModelMessagesTypeAdapter.validate_json(first.all_messages_json())[:2]
    bank.change_limit("acme-1", 7)

    again = asyncio.run(agent.run(message_history=until_the_call))

    assert (again.output, bank.limit("acme-1")) == (first.output, 7)


def test_results_are_waited_for_until_a_deadline(gateway, bank, configure):
    from pydantic_ai import Agent, DeferredToolRequests

    from counterseal_client.pydantic_ai import CountersealToolset

    from .agents.pydantic_ai import scripted

    configure(BY_REQUESTER)
    toolset = CountersealToolset(AsyncClient(gateway.url, gateway.agent().token))
    agent = Agent(
        scripted(ONE_PAYMENT), toolsets=[toolset], output_type=[str, DeferredToolRequests]
    )
    requests = asyncio.run(agent.run("Go")).output

    assert asyncio.run(toolset.results(requests, timeout=0.1)) is None
    threading.Timer(0.2, gateway.approve, [pending()]).start()
    results = asyncio.run(toolset.results(requests, timeout=60))

    assert (statuses(results.calls.values()), paid(bank)) == (["verified"], [100])


def test_an_async_graph_and_a_fork_of_it_write_once(gateway, bank, configure, library):
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.prebuilt import ToolNode

    from counterseal_client.langgraph import counterseal_node

    from .agents.langgraph import THREAD, build

    configure(HOLD)
    graph = build(library, SET_LIMIT, saver := InMemorySaver())
    [pause] = asyncio.run(graph.ainvoke({"messages": ["Go"]}, THREAD))["__interrupt__"]
    assert pause.value["operation_id"] == pending()
    before_the_call = graph.get_state(THREAD).config
    approve(gateway)

    without_the_tool = build(library, SET_LIMIT, saver, lambda _, __: counterseal_node(library, []))
    first = asyncio.run(without_the_tool.ainvoke(None, THREAD))
    graph = build(library, SET_LIMIT, saver, lambda _, tools: ToolNode(tools))
    fork = graph.invoke(None, graph.update_state(before_the_call, {"messages": []}, "model"))

    assert first["messages"][-1].content == fork["messages"][-1].content
    assert (len(bank.effects()), Operation.objects.count()) == (1, 1)
