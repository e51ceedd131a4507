"""OAuth tokens, company tokens and sign-ins, as the gate and revocation meet them."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from oauth2_provider.models import AccessToken, RefreshToken

from gateway.operations.control import revocation
from tests.support.gateway import Agent

from .helpers import CALLBACK, PASSWORD, OAuthClient, age, who
from .test_single_sign_on import arrive

EVERY_CLASS = ["read", "write", "operate", "destructive"]
LIMIT = {"account": "acme-1", "limit": 5}


@pytest.fixture
def site(gateway, bank):
    gateway.install(bank.configuration(), {"bank-token": bank.token})
    return gateway


def status(gateway, token):
    return Agent(gateway, token).post("tools/list").status_code


def at_once(gateway, app, **fields):
    def post(_):
        return gateway.http.post(f"{gateway.url}/oauth/token", data={"client_id": app.id, **fields})

    with ThreadPoolExecutor(6) as threads:
        return list(threads.map(post, range(6)))


@pytest.mark.parametrize("path", ["/mcp", "/mcp/"])
def test_the_challenge_leads_to_metadata_for_the_very_address(gateway, path):
    challenge = gateway.http.post(gateway.url + path).headers["WWW-Authenticate"]
    metadata = gateway.http.get(re.search('resource_metadata="(.*?)"', challenge)[1]).json()
    assert metadata["resource"] == gateway.url + path


def test_a_missing_class_asks_for_a_step_up_and_sends_nothing(site, bank):
    agent = Agent(site, OAuthClient().connect(site.client("operator"))["access_token"])
    response = agent.post("tools/call", {"name": "bank_set_limit", "arguments": LIMIT})
    assert response.status_code == 403
    assert 'error="insufficient_scope", scope="read write"' in response.headers["WWW-Authenticate"]
    assert not bank.calls()


def test_of_racing_requests_one_redeems_the_code_and_the_repeats_end_its_tokens(gateway):
    app = OAuthClient()
    fields = {"code": app.code(gateway.client("operator")), "code_verifier": app.verifier}
    replies = at_once(
        gateway, app, grant_type="authorization_code", redirect_uri=CALLBACK, **fields
    )
    assert sorted(reply.status_code for reply in replies) == [200, *[400] * 5]
    [access] = [reply.json()["access_token"] for reply in replies if reply.is_success]
    assert status(gateway, access) == 401
    assert gateway.events(kind="oauth.code_reused")


def test_racing_refreshes_all_get_the_same_tokens(gateway):
    app = OAuthClient()
    old = app.connect(gateway.client("operator"))["refresh_token"]
    replies = at_once(gateway, app, grant_type="refresh_token", refresh_token=old)
    [(access, _)] = {(r.json()["access_token"], r.json()["refresh_token"]) for r in replies}
    assert status(gateway, access) == 200
    assert RefreshToken.objects.filter(revoked=None).count() == 1


@pytest.mark.parametrize(("kind", "name"), [("operator", "operator"), ("agent", "desk")])
def test_revocation_ends_tokens_for_good_and_a_persons_sign_ins(gateway, kind, name):
    app, browser, other = OAuthClient(), gateway.client("operator"), gateway.client("teammate")
    code, tokens, theirs = (
        app.code(browser),
        app.connect(browser),
        app.connect(other, agent="other"),
    )
    revocation.preview("default", kind, name)
    assert status(gateway, tokens["access_token"]) == 200 and who(browser) == "operator"

    revocation.revoke("default", kind, name, actor="host")
    revocation.restore("default", kind, name, actor="host")
    assert status(gateway, tokens["access_token"]) == 401
    assert app.refresh(tokens).status_code == app.exchange(code).status_code == 400
    assert AccessToken.objects.count() == RefreshToken.objects.count() == 1
    assert who(browser) == (None if kind == "operator" else "operator")
    assert status(gateway, theirs["access_token"]) == 200 and who(other) == "teammate"


def test_a_company_token_reads_through_the_gate_until_revoked(site, company, bank):
    claims = {"sub": "operator", "aud": f"{site.url}/mcp", "azp": "planner", "scope": "read"}
    token = company.sign(claims)
    # The bank refuses any token but its own, so the company's was not passed on.
    assert Agent(site, token).call("bank_get_account", account="acme-1").data["limit"]
    assert status(site, company.sign(claims | {"aud": bank.url})) == 401
    revocation.revoke("default", "token", "operator-planner", actor="host")
    assert status(site, company.sign(claims)) == 401
    revocation.restore("default", "token", "operator-planner", actor="host")
    assert status(site, token) == 200


def test_leaving_the_providers_group_stops_waiting_operations(site, sso):
    token = OAuthClient().connect(arrive(), classes=EVERY_CLASS)["access_token"]
    held = Agent(site, token).call("bank_set_limit", **LIMIT)
    assert held.status == "pending"
    sso.claims["groups"] = []
    arrive()
    assert site.operation(held.id).status == "revoked"


def test_a_destructive_approval_waits_for_a_recent_sign_in(site, bank):
    held, browser = (
        site.agent().call("bank_close_account", account="acme-1"),
        site.client("approver"),
    )

    def approve():
        decision = {"decision": "approve", "digest": site.operation(held.id).digest}
        return browser.post(
            f"/api/v1/operations/{held.id}/decisions/", decision, "application/json"
        )

    age(browser)
    assert approve().status_code == 403 and site.operation(held.id).status == "pending"
    browser.post("/accounts/reauthenticate/", {"password": PASSWORD})
    assert approve().status_code < 300
    assert site.settled(held.id)["status"] == "verified" and bank.is_closed("acme-1")
    assert site.events(operation=held.id, authentication=["password"])
