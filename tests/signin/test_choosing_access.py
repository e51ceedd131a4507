"""Reading only, or asking for changes: at consent, at a later consent, and under My agents."""

import re

import pytest
from django.test import Client

from gateway.identity.credentials import authenticate
from gateway.identity.models import Token
from tests.support.gateway import Agent

from .helpers import OAuthClient, audited, person, query_of, signed_in
from .test_at_the_gate import LIMIT, site  # noqa: F401

READ = {"access": "read", "changes": ["write", "operate"]}  # a browser sends hidden ticks too
CHANGES = {"access": "changes", "changes": ["write", "operate"]}


def connect(app, browser, form, **request):
    back = browser.post(app.url(**request), {"agent": "desk", "allow": "1", **form})
    return app.exchange(query_of(back["Location"])["code"]).json()


def classes(tokens):
    return authenticate(tokens["access_token"]).classes


def ticked(page):
    return re.findall(r'value="(\w+)"(?: required)? checked', page.text)


def address(tokens):
    return f"/agents/{authenticate(tokens['access_token']).token_id}/access/"


@pytest.mark.parametrize("scope", ["read", None, "read write operate destructive"])
@pytest.mark.parametrize(
    ("form", "given"), [(READ, {"read"}), (CHANGES, {"read", "write", "operate"})]
)
def test_the_choice_holds_whatever_the_client_asks_for_and_repeats(olivia, app, scope, form, given):
    tokens = connect(app, olivia, form, scope=scope)
    assert classes(tokens) == classes(app.refresh(tokens, scope=scope).json()) == given


@pytest.mark.parametrize(
    "form",
    [
        {"changes": ["write", "operate"]},
        {"access": "changes"},
        {"access": "changes", "changes": ["destructive"]},
        {"access": "everything"},
    ],
    ids=str,
)
def test_no_choice_lends_nothing(olivia, app, form):
    response = olivia.post(app.url(), {"agent": "desk", "allow": "1", **form})
    assert response.status_code == 400 and "errorlist" in response.text
    assert not Token.objects.exists()


def test_a_later_consent_starts_from_what_was_given_and_can_give_less(olivia, app):
    first = connect(app, olivia, {"access": "changes", "changes": ["write", "destructive"]})
    assert ticked(olivia.get(app.url(scope="read"))) == ["changes", "write", "destructive"]
    assert "changes" not in ticked(olivia.get(OAuthClient().url()))

    assert classes(connect(app, olivia, READ)) == {"read"}
    assert classes(first) == {"read", "write", "destructive"}
    assert "read" in ticked(olivia.get(app.url(scope="read")))
    assert not {"read", "changes"} & {*ticked(olivia.get(app.url(scope="read write")))}


def test_what_was_disconnected_is_not_offered_again(olivia, app):
    olivia.post(address(connect(app, olivia, CHANGES)).replace("access", "disconnect"))
    assert "changes" not in ticked(olivia.get(app.url()))


def test_widening_reaches_every_token_that_the_client_holds(olivia, app):
    laptop, phone = app.connect(olivia), connect(app, olivia, READ)
    code, other = app.code(olivia), app.connect(olivia, agent="other")

    for _ in range(2):
        assert olivia.post(address(laptop), CHANGES).status_code == 302

    renewed, late = app.refresh(laptop, scope="read").json(), app.exchange(code).json()
    assert {classes(each) for each in (laptop, phone, renewed, late)} == {
        frozenset({"read", "write", "operate"})
    }
    assert classes(other) == {"read"}
    changes = [(event["previous"], event["classes"]) for event in audited("oauth.changed")]
    assert changes == [("read", ["read", "write", "operate"])] * 3


def test_only_its_operator_in_a_browser_can_widen_a_connection(olivia, app):
    tokens = app.connect(olivia)
    person("tomas", "operator", "admin")
    forged = Client(enforce_csrf_checks=True)
    forged.cookies = olivia.cookies
    itself = Client(headers={"Authorization": f"Bearer {tokens['access_token']}"})
    for visitor in (signed_in("tomas"), forged, itself):
        visitor.post(address(tokens), CHANGES)
    assert olivia.post(address(tokens), {"access": "changes"}).status_code == 400
    assert classes(tokens) == {"read"} and not audited("oauth.changed")


def test_a_static_token_is_not_widened(gateway):
    tokens = {"access_token": gateway.token(classes=["read"])}
    page = gateway.client("operator").post(address(tokens), CHANGES, follow=True)
    assert "made by OAuth" in page.text and classes(tokens) == {"read"}


def test_a_widened_agent_writes_and_narrowing_stops_what_waits(site, bank):  # noqa: F811
    app, browser = OAuthClient(), site.client("operator")
    tokens = connect(app, browser, READ)
    agent, call = (
        Agent(site, tokens["access_token"]),
        {"name": "bank_set_limit", "arguments": LIMIT},
    )
    assert agent.post("tools/call", call).status_code == 403

    browser.post(address(tokens), CHANGES)
    held = agent.call("bank_set_limit", **LIMIT)
    assert held.status == "pending"

    assert "1 request was stopped" in browser.post(address(tokens), READ, follow=True).text
    assert site.operation(held.id).status == "revoked" and not bank.effects()
    assert agent.post("tools/call", call).status_code == 403
    assert classes(app.refresh(tokens, scope="read write operate").json()) == {"read"}
