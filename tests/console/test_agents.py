"""An operator's own agents, and what the console says that they can do."""

import json
import shlex
from datetime import timedelta

import pytest
from django.utils import timezone

from gateway.identity.models import Token
from gateway.operations.control import revocation
from tests.signin.helpers import OAuthClient, register
from tests.support.gateway import Agent

from .helpers import copied, set_limit, token_id, words, works

pytestmark = pytest.mark.usefixtures("installed")
FORM = {"agent": "nightly", "classes": ["read"], "lifetime": 7}


def test_a_new_token_is_shown_once_with_set_ups_that_hold_it(gateway):
    browser = gateway.client("operator")

    page = browser.post("/agents/new/", FORM)

    agent = Agent(gateway, copied(page))
    assert not agent.call("bank_get_account", account="acme-1").is_error
    assert set_limit(agent).code == "forbidden"
    assert "no-store" in page["Cache-Control"]
    assert Token.objects.get().expires_at < timezone.now() + timedelta(days=7)
    url, header = f"{gateway.url}/mcp", f"Bearer {agent.token}"
    server = {"url": url, "headers": {"Authorization": header}}
    assert shlex.split(copied(page, "set-up-1"))[-3:] == [
        url,
        "--header",
        f"Authorization: {header}",
    ]
    assert json.loads(copied(page, "set-up-2"))["mcpServers"]["counterseal"] == server
    assert json.loads(copied(page, "set-up-3"))["servers"]["counterseal"] == server | {
        "type": "http"
    }
    for later in (browser.get("/agents/"), browser.get(f"/agents/{token_id(agent)}/")):
        assert "nightly" in later.text
        assert agent.token not in later.text


def test_a_bad_request_for_a_token_makes_none(gateway):
    gateway.token(agent="banned")
    revocation.revoke("default", "agent", "banned", actor="host")
    browser = gateway.client("operator")
    for change, why in [
        ({"agent": "banned"}, "is revoked"),
        ({"agent": "browser"}, "is kept"),
        ({"agent": "two words"}, "is not a name"),
        ({"classes": []}, "at least one"),
        ({"classes": ["destructive"]}, "need write too"),
        ({"lifetime": 99999}, "valid choice"),
    ]:
        assert why in words(browser.post("/agents/new/", FORM | change))
    assert Token.objects.count() == 1


def test_an_operator_disconnects_their_own_agent_and_nobody_elses(gateway, bank):
    mine, theirs = gateway.agent(), gateway.agent("teammate")
    held, browser = set_limit(mine), gateway.client("operator")
    assert token_id(theirs) not in browser.get("/agents/").text
    assert "1 operation that it asked for" in words(browser.get(f"/agents/{token_id(mine)}/"))

    assert browser.post(f"/agents/{token_id(theirs)}/disconnect/").status_code == 404
    browser.post(f"/agents/{token_id(mine)}/disconnect/")

    assert (works(mine), works(theirs)) == (False, True)
    assert gateway.operation(held.id).status == "revoked"
    assert bank.effects() == []


def test_tokens_are_listed_with_scopes_and_last_use_and_a_clients_name_stays_text(gateway, admin):
    app = OAuthClient(register(client_name="<img src=x>").json()["client_id"])
    issued = app.connect(gateway.client("operator"), classes=("read", "write"))
    assert "Read Write Never" in words(admin.get("/people/tokens/"))

    Agent(gateway, issued["access_token"]).call("bank_get_account", account="acme-1")

    page = admin.get("/people/tokens/")
    assert "Read Write Never" not in words(page)
    assert "<img src=x>" in words(page)
    assert "<img src=x>" not in page.text


def explained(admin, operator="operator", agent="assistant", resource=""):
    page = admin.get(
        "/people/access/", {"operator": operator, "agent": agent, "resource": resource}
    )
    return {answer.tool.name: answer for answer in page.context["answers"]}


def test_the_access_page_agrees_with_the_gate(gateway, bank, admin):
    grant = {"to": "group:staff", "target": "bank"}
    gateway.apply(
        bank.configuration()
        | {
            "grants": [
                grant | {"classes": ["read"], "resources": ["acme-*"]},
                grant | {"classes": ["write"], "resources": ["acme-1"], "agents": ["assist*"]},
                grant | {"to": "user:teammate", "classes": ["operate"], "resources": ["*"]},
            ],
            "rules": [{"name": "no-bots", "when": 'agent.name == "bot"', "then": "deny"}],
        }
    )
    arguments = {
        "get_account": {},
        "set_limit": {"limit": 5},
        "send_payment": {"to": "bob", "cents": 1},
        "close_account": {},
    }
    seen = set()
    for operator, name, classes in [
        ("operator", "assistant", ("read", "write", "operate", "destructive")),
        ("operator", "nightly", ("read", "write")),
        ("operator", "bot", ("read",)),
        ("teammate", "assistant", ("read", "operate")),
        ("auditor", "assistant", ("read",)),
    ]:
        agent = gateway.agent(operator, name, classes)
        for account in ("acme-1", "acme-2", "globex-1"):
            answers = explained(admin, operator, name, account)
            for tool, more in arguments.items():
                code = agent.call(f"bank_{tool}", account=account, **more).code
                refused = code in ("forbidden", "policy_denied")
                assert bool(answers[tool].obstacle) == refused, (operator, name, account, tool)
                seen.add(answers[tool].obstacle)
    assert seen == {"", "no_role", "not_covered", "no_token", "denied"}


def test_the_access_page_names_the_grants_the_rules_and_a_pause(gateway, admin):
    gateway.agent()
    answers = explained(admin)
    assert [number for number, _ in answers["set_limit"].grants] == [1]
    rules = [(rule.name, always) for rule, always in answers["set_limit"].rules]
    assert (rules, answers["get_account"].rules) == ([("slow", False), ("pair", False)], [])
    assert explained(admin, resource="acme-1/../globex-1") == {}

    revocation.revoke("default", "writes", actor="host")

    answers = explained(admin)
    assert (answers["set_limit"].obstacle, answers["get_account"].obstacle) == ("writes_paused", "")
