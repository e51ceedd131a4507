"""A full disk, no free connection or no keys: every way in answers 503, and says which."""

import resource
import sys
from contextlib import contextmanager

import pytest
from django.db import OperationalError
from django.middleware.locale import LocaleMiddleware
from pydantic import SecretStr

from approvals.models import Operation
from gateway.mcp import following
from gateway.operations.intake import gate
from gateway.site import doctor
from tests.support.bank import SECRETS
from tests.support.stack import Stack

WRITE = {"name": "bank_set_limit", "arguments": {"account": "acme-1", "limit": 5}}
MESSAGES = {
    "database or disk is full": "disk_full",
    'could not extend file "base/5/1249": No space left on device': "disk_full",
    "FATAL:  sorry, too many clients already": "no_free_connection",
    "FATAL:  no more connections allowed (max_client_conn)": "no_free_connection",
    "Connection refused": "database_unavailable",
}


@pytest.fixture
def agent(gateway, bank):
    gateway.install(bank.configuration(), SECRETS)
    return gateway.agent()


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


def told(response):
    assert (response.status_code, response.headers["Retry-After"]) == (503, "5"), response.text
    body = response.json()
    return body["error"]["data"]["code"] if "jsonrpc" in body else body["code"]


@contextmanager
def moved_away(path):
    away = path.rename(path.with_suffix(".away"))
    try:
        yield
    finally:
        away.rename(path)


def test_an_outage_in_a_tool_handler_is_a_503_also_where_a_stream_was_asked_for(agent, monkeypatch):
    for message, code in MESSAGES.items():
        monkeypatch.setattr(gate, "call", raising(OperationalError(message)))
        for meta in ({}, {"progressToken": 1}):
            response = agent.post("tools/call", {**WRITE, "_meta": meta})
            assert (told(response), response.json()["id"]) == (code, 1)


def test_a_call_that_was_filed_still_gets_its_envelope(agent, monkeypatch):
    monkeypatch.setattr(following, "_read", raising(OperationalError("database or disk is full")))

    reply = agent.call(WRITE["name"], **WRITE["arguments"])

    assert (reply.id, reply.code) == (Operation.objects.get().id, "unavailable")


def test_an_outage_in_middleware_is_a_503_and_a_bug_stays_a_500(gateway, monkeypatch):
    def get(path, error):
        monkeypatch.setattr(LocaleMiddleware, "process_request", raising(error))
        return gateway.http.get(f"{gateway.url}{path}")

    for message, code in MESSAGES.items():
        assert told(get("/api/v1/operations/", OperationalError(message))) == code
    page = get("/", OperationalError("database or disk is full"))
    assert (page.status_code, page.headers["Retry-After"]) == (503, "5")
    assert "disk is full" in page.text and "<h1>" in page.text
    assert get("/", ValueError("disk is full")).status_code == 500


def test_a_missing_keys_file_is_named_everywhere_until_it_is_back(gateway, agent, settings):
    token = {"metrics_token": SecretStr("m")}
    settings.OBSERVABILITY = settings.OBSERVABILITY.model_copy(update=token)

    with moved_away(settings.KEYRING.path):
        call = agent.post("tools/call", WRITE)
        ready = gateway.http.get(f"{gateway.url}/readyz")
        scraped = gateway.http.get(f"{gateway.url}/metrics", headers={"Authorization": "Bearer m"})
        examined = [each.subject for each in doctor.examine() if each.remedy]

    assert told(call) == "keys_missing" and not Operation.objects.exists()
    assert "keys_missing" in ready.json()["problems"]
    assert str(settings.DATA_DIR) not in ready.text + call.text
    assert 'counterseal_problem{name="keys_missing"} 1.0' in scraped.text
    assert "keys" in examined
    assert agent.call(WRITE["name"], **WRITE["arguments"]).status == "pending"


@pytest.mark.extended
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux sets another process's limits")
def test_with_no_room_for_sqlite_callers_are_told_and_it_recovers(bank, tmp_path):
    with Stack(tmp_path) as stack:
        pid = stack.install(bank.configuration(), SECRETS).web().child.pid
        agent, person = stack.agent(), stack.person()
        held = agent.call("bank_set_limit", account="acme-2", limit=1)["operation_id"]
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": WRITE}
        usual = resource.prlimit(pid, resource.RLIMIT_FSIZE)

        resource.prlimit(pid, resource.RLIMIT_FSIZE, (1, usual[1]))
        assert told(agent.http.post(f"{stack.url}/mcp", json=request)) == "disk_full"
        assert told(person.decide(held, "approve")) == "disk_full"
        assert "disk_full" in person.get("/readyz").json()["problems"]

        resource.prlimit(pid, resource.RLIMIT_FSIZE, usual)
        assert person.get("/readyz").json()["problems"] == ["no_worker"]
        person.approve(held)
        assert agent.call(WRITE["name"], **WRITE["arguments"])["status"] == "pending"
