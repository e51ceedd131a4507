"""Single sign-on and a company token from npm's oidc-provider, which we did not write."""

import json
from pathlib import Path

import httpx2
import pytest
from playwright.sync_api import expect

from tests.signin.conftest import GROUPS
from tests.signin.helpers import OAuthClient, query_of
from tests.signin.issuer import Issuer
from tests.support import programs
from tests.support.bank import Bank
from tests.support.processes import Process
from tests.support.remote import http_client
from tests.support.stack import Stack
from tests.support.waiting import free_port, is_listening

pytestmark = pytest.mark.extended

SECRET = "a~secret.with+odd/characters=="
PEOPLE = {
    "u-1": {"preferred_username": "sam", "email": "Sam@corp.example", "groups": ["Staff"]},
    "u-2": {"preferred_username": "guest", "groups": ["Guests"]},
}
LIMIT = {"name": "bank_set_limit", "arguments": {"account": "acme-1", "limit": 5}}


@pytest.fixture(scope="module")
def corp(tmp_path_factory):
    node, modules = programs.require("node"), programs.require_node_package("oidc-provider")
    folder, port = tmp_path_factory.mktemp("corp"), free_port()
    issuer = f"http://127.0.0.1:{port}"
    variables = {
        "oidc_issuer": issuer,
        "oidc_client_id": "counterseal",
        "oidc_client_secret": SECRET,
        "oidc_name": "Corp ID",
        "oidc_groups": GROUPS,
        "jwt_issuer": issuer,
        "jwt_jwks_url": f"{issuer}/jwks",
        "jwt_network_allow": "127.0.0.1",
        "jwt_scope_prefix": "cs:",
        "jwt_preferred": "true",
    }
    with Issuer() as agent_host, Bank(folder) as bank, Stack(folder, **variables) as stack:
        agent_host.documents["/callback"] = (200, {}, {})
        stack.issuer, stack.bank, stack.callback = issuer, bank, f"{agent_host.url}/callback"
        ours = {"client_secret": SECRET, "redirect_uris": [f"{stack.url}/accounts/sso/callback/"]}
        agents = {"token_endpoint_auth_method": "none", "redirect_uris": [stack.callback]}
        plan = {
            "port": port,
            "clients": [{"client_id": "counterseal", **ours}, {"client_id": "planner", **agents}],
            "people": PEOPLE,
            "resource": f"{stack.url}/mcp",
            "scopes": "cs:read cs:write cs:operate cs:destructive",
        }
        script = Path(__file__).with_name("provider.mjs").read_text()
        command = [node, "--input-type=module", "-e", script, json.dumps(plan)]
        provider = Process(
            command, folder / "provider.log", ready=lambda: is_listening(port), cwd=modules
        )
        stack.processes.append(provider)
        provider.start()
        stack.install(bank.configuration(), {"bank-token": bank.token}).web()
        yield stack
        assert "Traceback" not in stack.logs(), stack.logs()


def prove(page, subject):
    page.fill("[name=login]", subject)
    page.fill("[name=password]", "any")
    page.get_by_role("button", name="Sign-in").click()


def sign_in(page, corp, subject):
    page.goto(f"{corp.url}/accounts/2fa/")
    page.get_by_role("link", name="Continue with Corp ID").click()
    prove(page, subject)
    page.get_by_role("button", name="Continue").click()
    page.wait_for_url(f"{corp.url}/**")


def company_token(page, corp, scope):
    """As an MCP client does, from the gateway's metadata alone."""
    with http_client() as http:
        ours = http.get(f"{corp.url}/.well-known/oauth-protected-resource/mcp").json()
        assert set(scope.split()) <= set(ours["scopes_supported"])
        server = ours["authorization_servers"][0]
        theirs = http.get(f"{server}/.well-known/openid-configuration").json()
        app, same = (
            OAuthClient("planner"),
            {"redirect_uri": corp.callback, "resource": ours["resource"]},
        )
        query = app.url(scope=scope, **same).partition("?")[2]
        page.goto(f"{theirs['authorization_endpoint']}?{query}")
        page.get_by_role("button", name="Continue").click()
        page.wait_for_url(f"{corp.callback}?*")
        form = {"grant_type": "authorization_code", "client_id": app.id, **same}
        form |= {"code": query_of(page.url)["code"], "code_verifier": app.verifier}
        return http.post(theirs["token_endpoint"], data=form).json()["access_token"]


def refusal(agent):
    with pytest.raises(httpx2.HTTPStatusError) as caught:
        agent.result(LIMIT["name"], LIMIT["arguments"])
    return caught.value.response


def test_a_person_signs_in_confirms_and_acts_through_a_company_token(corp, page):
    sign_in(page, corp, "u-1")
    expect(page.get_by_text("You sign in with Corp ID.")).to_be_visible()
    expect(page.get_by_text("sam@corp.example")).to_be_visible()

    page.goto(f"{corp.url}/accounts/reauthenticate/?next=/agents/")
    page.get_by_role("link", name="Continue with Corp ID").click()
    prove(page, "u-1")
    expect(page.get_by_role("heading", level=1)).to_have_text("My agents")

    reader = corp.agent(company_token(page, corp, "cs:read"))
    read = reader.call("bank_get_account", account="acme-1")
    assert read["limit"] == corp.bank.limit("acme-1")
    challenge = refusal(reader).headers["WWW-Authenticate"]
    assert 'scope="cs:read cs:write"' in challenge

    writer = corp.agent(company_token(page, corp, "cs:read cs:write"))
    assert writer.call(LIMIT["name"], **LIMIT["arguments"])["status"] == "pending"
    assert not corp.bank.effects()
    page.goto(f"{corp.url}/agents/")
    expect(page.get_by_role("link", name="planner")).to_be_visible()

    corp.cli("revoke", "operator", "sam")
    assert refusal(writer).status_code == 401
    assert "Its person is revoked" in corp.logs()


def test_someone_in_no_mapped_group_is_turned_away(corp, page):
    sign_in(page, corp, "u-2")
    expect(page.get_by_text("None of your groups has access here.")).to_be_visible()
