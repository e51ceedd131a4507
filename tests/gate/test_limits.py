"""Input past a limit gets a clear answer, and other calls go on."""

import json

import pytest

from gateway.operations.records import rate_limit, refusal_sampling
from tests.gate.rules import ALLOW
from tests.support.gateway import Agent
from tests.support.waiting import wait_for


def test_a_body_past_the_limit_is_refused_declared_or_not(gateway, bank, configure, agent):
    configure(ALLOW, limits={"request_bytes": 2000})
    call = {"name": "bank_create_note", "arguments": {"account": "acme-1", "text": "x" * 3000}}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}).encode()

    for content in (body, iter([body[:1500], body[1500:]])):
        response = agent.post("", content=content)
        assert response.status_code == 413
        assert "2,000 bytes" in response.json()["error"]["message"]
    assert bank.calls() == []
    assert len(gateway.events(code="limit_exceeded")) == 2


def test_pages_refuse_a_huge_body_too(gateway):
    response = gateway.http.post(f"{gateway.url}/accounts/login/", content=b"x" * 5_000_000)

    assert response.status_code == 413


def test_deep_nesting_is_refused_before_it_is_parsed(configure, agent):
    configure()

    response = agent.post("", content='{"params": ' + "[" * 2000 + "]" * 2000 + "}")

    assert response.status_code == 400
    assert "nested deeper than 64" in response.json()["error"]["message"]


def test_brackets_inside_text_are_no_nesting(bank, configure, agent):
    configure(ALLOW)
    text = '\\"' + "[{" * 2000 + "\\"

    assert agent.call("bank_create_note", account="acme-1", text=text).status == "verified"
    assert bank.effects()[0]["text"] == text


def test_an_oversized_result_is_an_error_and_never_cut_short(gateway, configure, agent):
    config = configure()
    gateway.apply({**config, "limits": {"result_bytes": 5000}})

    reply = agent.call("bank_get_account", account="acme-" + "x" * 6000)

    assert (reply.is_error, reply.code) == (True, "limit_exceeded")


@pytest.fixture
def one_minute(monkeypatch):
    """The test must not straddle two minutes."""
    monkeypatch.setattr("gateway.identity.credentials.this_minute", lambda: 7)


def test_a_token_has_its_calls_a_minute_across_processes(
    gateway, bank, configure, agent, one_minute
):
    configure(limits={"calls_per_minute": 4})

    codes = []
    for _ in range(6):
        codes.append(agent.call("bank_get_account", account="acme-1").code)
        rate_limit._known.clear()  # as if the next call reached another process

    assert codes == [None] * 4 + ["limit_exceeded"] * 2
    assert len(bank.calls()) == 4
    assert not gateway.agent(agent="other").call("bank_get_account", account="acme-1").is_error


def test_an_operator_may_have_only_so_many_requests_waiting(gateway, configure, agent, pay):
    configure(limits={"pending": 2})
    first, _ = pay(1), pay(2)

    assert pay(3).code == "limit_exceeded"
    assert pay(1).id == first.id
    agent.call("cancel_operation", operation_id=first.id)
    assert pay(3).status == "pending"


def test_a_flood_without_a_token_is_counted_and_not_written_row_by_row(gateway, monkeypatch):
    monkeypatch.setattr(refusal_sampling, "WINDOW_SECONDS", 2)
    stranger = Agent(gateway, "cs_guess")

    assert {stranger.post("tools/list").status_code for _ in range(100)} == {401}

    wait_for(lambda: sum(e["count"] for e in gateway.events(code="unauthenticated")) == 100)
    assert len(gateway.events(code="unauthenticated")) < 50
