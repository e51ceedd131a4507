"""The client itself, blocking and async."""

import asyncio
import inspect
import threading

import pytest

import counterseal_client as cs
from approvals import states
from approvals.models import Operation
from counterseal_client import AsyncClient, Client, Step, _outcomes
from gateway.operations.reports import envelope
from tests.gate.rules import ALLOW, BY_REQUESTER, HOLD

from .support import PAY, Proxy, paid, payment


class Blocking:
    """An AsyncClient, with a new event loop for each call."""

    def __init__(self, *arguments):
        self.client = AsyncClient(*arguments)

    def __getattr__(self, name):
        return lambda *args, **options: asyncio.run(getattr(self.client, name)(*args, **options))


@pytest.fixture(params=[Client, Blocking], ids=["sync", "async"])
def connect(request, gateway):
    return lambda url=gateway.url, token=None: request.param(url, token or gateway.agent().token)


def test_a_call_waits_until_its_deadline_and_then_until_it_is_verified(
    gateway, bank, configure, connect
):
    configure(HOLD)
    client = connect()
    read = client.call("bank_get_account", {"account": "acme-1"}, key="r", reason="To check")
    assert (client.wait(read, timeout=9), read.data["limit"]) == (read, 1000)

    held = client.call(PAY, payment(), key="k", reason="Invoice 7")
    assert type(client.wait(held, timeout=0.1)) is cs.Waiting
    assert gateway.operation(held.id).payload.card["agent_reason"] == "Invoice 7"
    assert (held.expires_at, paid(bank)) == (gateway.operation(held.id).expires_at, [])
    threading.Timer(0.1, gateway.approve, [held.id]).start()

    done = client.wait(held.id, timeout=60)
    assert (type(done), done.observed) == (cs.Verified, {"payments": [100]})
    assert client.call(PAY, payment(), key="k").id == client.find("k").id == held.id
    assert client.call(PAY, payment(5), key="k").code == "key_conflict"
    late = client.cancel(held)
    assert (type(late), late.code, paid(bank)) == (cs.Verified, "not_cancellable", [100])


def test_cancelling_and_a_plan(gateway, bank, configure, connect):
    configure(HOLD)
    client = connect()
    cancelled = client.cancel(client.call(PAY, payment(9)))
    assert (type(cancelled), cancelled.status) == (cs.NotRun, "cancelled")

    steps = [
        Step(PAY, payment(1), id="first"),
        Step("bank_set_limit", {"account": "acme-1", "limit": 5}),
    ]
    plan = client.submit_plan("Pay and limit", steps, key="p")
    bank.fault("set_limit", "error_before")
    gateway.approve(plan.id)

    done = client.wait(plan, timeout=60)
    assert [type(each) for each in (done, *done.steps)] == [cs.Stopped, cs.Verified, cs.NotRun]
    assert client.submit_plan("Pay and limit", steps, key="p").id == plan.id
    assert (paid(bank), bank.limit("acme-1")) == ([1], 1000)


def test_only_the_caller_executes_what_waits_for_it(gateway, bank, configure, library):
    configure(BY_REQUESTER)
    held = library.call(PAY, payment())
    assert type(library.execute(held)) is cs.Waiting
    gateway.approve(held.id)

    approved = library.wait(held, timeout=60)
    assert (type(approved), paid(bank)) == (cs.Approved, [])
    assert approved.envelope["handle"] not in repr(approved)

    assert type(library.wait(held, timeout=60, execute=True)) is cs.Verified
    again = library.execute(approved)
    assert (type(again), again.code, paid(bank)) == (cs.Verified, None, [100])


def test_a_lost_answer_is_asked_for_again_only_under_a_key(gateway, bank, configure, connect):
    configure(ALLOW)
    note = {"account": "acme-1", "text": "Called"}
    with Proxy(gateway) as proxy:
        client, proxy.lose = connect(proxy.url), 2
        done = client.call("bank_create_note", note, key="k")
        assert (type(done), proxy.calls, len(bank.effects())) == (cs.Verified, 3, 1)

        proxy.lose = 1
        with pytest.raises(cs.Unreachable):
            client.call("bank_create_note", {**note, "text": "Again"})
        assert (proxy.calls, len(bank.effects())) == (4, 2)

        proxy.lose = 1
        assert type(client.wait(done, timeout=60)) is cs.Verified
        proxy.lose = 99
        with pytest.raises(cs.Unreachable):
            client.wait(done, timeout=0.1)


def test_a_refused_request_is_not_an_outcome(gateway, configure, library):
    configure(HOLD)
    held = library.call(PAY, payment(), key="k")
    other = Client(gateway.url, gateway.agent(agent="another").token)

    assert other.find("k") is None
    for ask in (other.get, other.cancel, other.execute, lambda op: other.wait(op, timeout=60)):
        with pytest.raises(cs.Refused, match="not_found"):
            ask(held)
    with pytest.raises(cs.Refused, match="unauthenticated"):
        Client(gateway.url, "cs_wrong").tools()
    with pytest.raises(cs.Refused, match="not as an MCP endpoint"):
        Client(f"{gateway.url}/elsewhere", "cs_wrong").tools()
    with pytest.raises(cs.Refused, match="1 to 200"):
        library.find("k" * 201)
    assert Operation.objects.get().status == "pending"


def test_a_call_that_the_gate_refuses_is_an_outcome(configure, library):
    configure(HOLD)

    denied = library.call("bank_no_such_tool", key="k")

    assert (type(denied), denied.code, denied.id) == (cs.NotRun, "unknown_tool", None)
    assert library.wait(denied, timeout=60) is denied


@pytest.mark.parametrize("status", states.Status.values)
def test_every_status_of_the_gateway_has_its_class(status):
    told = {"operation_id": "op_1", "status": status, "executed": states.executed(status)}
    kind = type(_outcomes.from_envelope(told))

    assert (kind is cs.Verified) == (status == "verified")
    assert (kind is cs.NotRun) == (status in states.NOT_RUN)
    assert (kind is cs.Unknown) == (status == "unknown")


def test_what_may_have_run_is_never_not_run():
    took_effect = envelope.without_operation("rehearsal_took_effect", "")
    later_status = {"operation_id": "op_1", "status": "new", "executed": "no"}

    assert {type(_outcomes.from_envelope(e)) for e in (took_effect, later_status)} == {cs.Unknown}


def test_a_key_is_the_same_only_for_the_same_step():
    step = ("run", "call_1", "pay", {"a": 1, "b": 2})
    others = [(*step[:n], other, *step[n + 1 :]) for n, other in enumerate(["r", "c", "t", {}])]

    assert cs.key_for(*step) == cs.key_for(*step[:3], {"b": 2, "a": 1})
    assert len({cs.key_for(*each) for each in (step, *others)}) == 5
    assert len(cs.key_for("run", "c" * 5000, "pay", {})) <= 200
    # Stored runs are resumed by later versions.
    assert cs.key_for(*step) == "call_1:89ce95dcd78497dd01a585a37e843882"


@pytest.mark.parametrize(
    ("url", "token", "words"),
    [
        ("approvals.example.com", "t", "must look like"),
        ("https://me:secret@approvals.example.com", "t", "must look like"),
        ("http://approvals.example.com", "t", "in clear"),
        ("https://approvals.example.com", "", "COUNTERSEAL_TOKEN"),
        ("https://approvals.example.com", "sec\nret", "no token has"),
    ],
)
def test_a_mistake_is_named_before_anything_is_sent(url, token, words):
    with pytest.raises(ValueError, match=words):
        Client(url, token)


def test_both_clients_have_the_same_methods():
    def methods(kind):
        public = [name for name in vars(kind) if name[0] != "_" and not name.endswith("close")]
        return {name: inspect.signature(getattr(kind, name)) for name in public}

    assert methods(Client) == methods(AsyncClient) != {}
