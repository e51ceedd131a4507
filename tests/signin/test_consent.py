import re

import pytest
from django.test import Client
from django.utils import timezone

from gateway.identity.credentials import authenticate
from gateway.identity.models import Agent, Token
from gateway.site.settings.oauth import OAuth

from .helpers import CALLBACK, OAuthClient, audited, person, query_of, register, signed_in

pytestmark = pytest.mark.django_db


def test_the_page_names_client_and_host_and_leaves_the_choice_to_the_person(olivia):
    app = OAuthClient(register(client_name="<b>Bank</b>").json()["client_id"])
    page = olivia.get(app.url(scope="read write operate destructive offline_access")).text
    assert "&lt;b&gt;Bank&lt;/b&gt;" in page and "127.0.0.1:7777" in page
    assert not re.search(r'name="access"[^>]* checked|"destructive" checked', page)
    assert not Token.objects.exists()


def test_the_token_has_the_agent_and_classes_that_the_operator_chose(olivia, app, settings):
    answer = query_of(app.consent(olivia, ["read", "write"], scope="read operate")["Location"])
    assert (answer["state"], answer["iss"]) == ("s 1&2", settings.PUBLIC_URL)
    tokens = app.exchange(answer["code"]).json()
    caller = authenticate(tokens["access_token"])
    assert (caller.name, caller.agent, caller.classes) == ("olivia", "desk", {"read", "write"})
    assert tokens["scope"] == "read write"
    [event] = audited("oauth.consented")
    assert (event["token"], event["what"]) == (caller.token_id, "127.0.0.1:7777")


def test_denying_tells_the_client_and_lends_nothing(olivia, app, settings):
    answer = query_of(olivia.post(app.url(), {"deny": "1"})["Location"])
    assert (answer["error"], answer["iss"]) == ("access_denied", settings.PUBLIC_URL)
    assert not Token.objects.exists()


def test_an_earlier_consent_never_skips_the_page(olivia, app):
    app.connect(olivia)
    response = olivia.get(app.url(approval_prompt="auto", prompt="none"))
    assert response.status_code == 200 and 'value="desk"' in response.text
    assert Token.objects.count() == 1


def test_consent_needs_a_sign_in_an_operator_and_the_csrf_token(olivia, app):
    person("aaron", "approver", "admin")
    forged = Client(enforce_csrf_checks=True)
    forged.cookies = olivia.cookies
    assert app.consent(Client())["Location"].startswith("/accounts/login/?next=/oauth/authorize")
    assert app.consent(signed_in("aaron")).status_code == 403
    assert app.consent(forged).status_code == 403
    assert not Token.objects.exists()


@pytest.mark.parametrize(
    "form",
    [
        {"agent": ""},
        {"agent": "two words"},
        {"agent": "browser"},
        {"agent": "gone"},
        {"classes": []},
        {"classes": ["admin"]},
        {"classes": ["read", "destructive"]},
        {"workspace": "acme"},
    ],
    ids=str,
)
def test_a_choice_that_cannot_hold_lends_nothing(olivia, app, form):
    person("stranger", "operator", workspace="acme")
    Agent.objects.create(workspace_id="default", name="gone", revoked_at=timezone.now())
    response = app.consent(olivia, form=form)
    assert response.status_code == 400 and "errorlist" in response.text
    assert not Token.objects.exists()


def test_an_operator_of_two_workspaces_must_choose(olivia, app):
    person("olivia", "operator", workspace="acme")
    assert app.consent(olivia).status_code == 400
    tokens = app.connect(olivia, form={"workspace": "acme"})
    assert authenticate(tokens["access_token"]).workspace == "acme"


@pytest.mark.parametrize(
    ("changes", "error"),
    [
        ({"code_challenge": None}, "invalid_request"),
        ({"code_challenge": "é" * 43}, "invalid_request"),
        ({"code_challenge_method": None}, "invalid_request"),
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"response_type": "token"}, "unsupported_response_type"),
        ({"resource": "https://other.test/mcp"}, "invalid_target"),
        ({"resource": "http://127.0.0.1:8000"}, "invalid_target"),
        ({"resource": "http://127.0.0.1:8000/mcp/more"}, "invalid_target"),
        ({"resource": ["https://other.test/mcp", "http://127.0.0.1:8000/mcp"]}, "invalid_target"),
    ],
    ids=str,
)
def test_a_faulty_request_is_answered_with_an_error(olivia, app, settings, changes, error):
    answer = query_of(app.consent(olivia, **changes)["Location"])
    assert (answer["error"], answer["iss"]) == (error, settings.PUBLIC_URL)
    assert "code" not in answer and not Token.objects.exists()


@pytest.mark.parametrize(
    "resource", [None, "HTTP://127.0.0.1:8000/mcp", "http://127.0.0.1:8000/mcp/"]
)
def test_other_spellings_of_our_resource_are_ours(olivia, app, resource):
    tokens = app.exchange(app.code(olivia, resource=resource), resource=resource).json()
    assert authenticate(tokens["access_token"]).name == "olivia"


def test_an_error_is_no_open_redirect(olivia):
    app = OAuthClient(register(redirect_uris=["https://app.test/back"]).json()["client_id"])
    response = olivia.get(app.url(redirect_uri="https://app.test/back", response_type="token"))
    assert response.status_code == 400 and "Location" not in response


@pytest.mark.parametrize(
    ("registered", "used", "matches"),
    [
        (CALLBACK, "http://127.0.0.1:50123/callback", True),
        ("http://localhost/callback", "http://localhost:50123/callback", True),
        ("http://[::1]:1/callback", "http://[::1]:50123/callback", True),
        (*["cursor://anysphere.cursor-mcp/oauth/callback"] * 2, True),
        (*["https://app.test/back?tenant=1"] * 2, True),
        (CALLBACK, "http://127.0.0.1:7777/other", False),
        (CALLBACK, f"{CALLBACK}?more=1", False),
        (CALLBACK, "http://127.0.0.1:port/callback", False),
        (CALLBACK, "http://app.test\\@127.0.0.1/callback", False),
        ("https://app.test/back", "https://app.test:8443/back", False),
    ],
)
def test_redirects_match_exactly_but_for_a_loopback_port(olivia, registered, used, matches):
    app = OAuthClient(register(redirect_uris=[registered]).json()["client_id"])
    response = app.consent(olivia, redirect_uri=used)
    if matches:
        assert response["Location"].startswith(used)
        code = query_of(response["Location"])["code"]
        assert app.exchange(code, redirect_uri=used).status_code == 200
    else:
        assert response.status_code == 400 and not Token.objects.exists()


@pytest.mark.parametrize(
    "client_id", [None, "unknown", "nul\0", "x" * 300, ["a", "b"]], ids=range(5)
)
def test_an_unknown_client_gets_a_page_and_no_redirect(olivia, app, client_id):
    assert olivia.get(app.url(client_id=client_id)).status_code == 400


def test_a_client_can_be_named_by_its_document_which_is_kept(olivia, publisher):
    app = OAuthClient(publisher.client_id)
    assert f"client.test:{publisher.server_port}" in olivia.get(app.url()).text
    assert authenticate(app.connect(olivia)["access_token"]).agent == "desk"
    assert publisher.requests == ["/client.json"]


@pytest.mark.parametrize(
    ("supported", "accepted"),
    [
        (["none", "private_key_jwt"], True),
        (["private_key_jwt"], False),
        ("none", False),
        (None, False),
    ],
)
def test_a_document_like_chatgpts_is_taken_if_it_lists_none(olivia, publisher, supported, accepted):
    publisher.metadata |= {
        "grant_types": ["authorization_code", "refresh_token"],
        "token_endpoint_auth_method": "private_key_jwt",
        "token_endpoint_auth_methods_supported": supported,
        "token_endpoint_auth_signing_alg": "RS256",
        "jwks_uri": "https://client.test/jwks.json",
    }
    app = OAuthClient(publisher.client_id)
    if accepted:
        assert authenticate(app.refresh(app.connect(olivia)).json()["access_token"])
    else:
        assert (
            "token_endpoint_auth_method" in app.consent(olivia).text and not Token.objects.exists()
        )


def test_a_client_that_uses_the_addresses_at_the_root_connects(olivia):
    metadata = {"redirect_uris": [CALLBACK], "token_endpoint_auth_method": "none"}
    registered = Client(enforce_csrf_checks=True).post("/register", metadata, "application/json")
    app = OAuthClient(registered.json()["client_id"])
    address = app.url().removeprefix("/oauth")
    assert Client().get(address)["Location"].startswith("/accounts/login/?next=/authorize")
    back = query_of(olivia.post(address, {"agent": "hosted", "access": "read"})["Location"])
    fields = {"code": back["code"], "code_verifier": app.verifier, "redirect_uri": CALLBACK}
    tokens = app.post("/token", grant_type="authorization_code", **fields).json()
    assert authenticate(tokens["access_token"]).agent == "hosted"


@pytest.mark.parametrize("name", ["authorize", "token", "register"])
@pytest.mark.parametrize("method", ["get", "post", "options"])
def test_an_address_at_the_root_is_guarded_as_its_original_is(olivia, app, name, method):
    browser = Client(enforce_csrf_checks=True, headers={"Origin": "https://elsewhere.test"})
    browser.cookies, query = olivia.cookies, app.url().partition("?")[2]
    ours, root = (getattr(browser, method)(f"{at}/{name}?{query}") for at in ("/oauth", ""))
    for each in (ours, root):
        del each["Content-Length"], each["Expires"]
    assert (root.status_code, root.headers) == (ours.status_code, ours.headers)


def test_an_expired_document_is_read_again(olivia, publisher, later):
    app = OAuthClient(publisher.client_id)
    app.connect(olivia)
    publisher.metadata["redirect_uris"] = ["https://client.test/moved"]
    later(seconds=601)
    assert app.consent(olivia).status_code == 400


def test_a_stranger_cannot_make_us_fetch_a_document(publisher):
    app = OAuthClient(publisher.client_id)
    assert Client().get(app.url())["Location"].startswith("/accounts/login/")
    assert app.exchange("code").status_code == 401
    assert publisher.requests == []


def test_documents_can_be_turned_off_so_that_clients_register(olivia, publisher, settings):
    settings.OAUTH = OAuth(oauth_client_documents=False, oauth_network_allow="127.0.0.1")
    metadata = olivia.get("/.well-known/oauth-authorization-server").json()
    assert metadata["client_id_metadata_document_supported"] is False
    assert OAuthClient(publisher.client_id).consent(olivia).status_code == 400
    assert publisher.requests == []


def test_a_document_on_a_private_address_is_refused_naming_the_setting(olivia, publisher, settings):
    settings.OAUTH = OAuth()
    response = olivia.get(OAuthClient(publisher.client_id).url())
    assert "127.0.0.1/32 to COUNTERSEAL_OAUTH_NETWORK_ALLOW" in response.text
    assert publisher.requests == []


@pytest.mark.parametrize(
    ("status", "change", "reason"),
    [
        (200, {"client_id": "https://client.test/other.json"}, "not its own address"),
        (200, {"client_secret": "shared"}, "cannot have a secret"),
        (200, {"client_name": ""}, "no client_name"),
        (200, {"redirect_uris": ["http://app.test/"]}, "must be https"),
        (200, {"padding": "x" * 20_000}, "larger than"),
        (302, {}, "HTTP 302"),
    ],
    ids=range(6),
)
def test_a_faulty_document_is_refused(olivia, publisher, status, change, reason):
    publisher.documents["/client.json"] = (status, publisher.metadata | change, {"Location": "/b"})
    assert reason in OAuthClient(publisher.client_id).consent(olivia).text
    assert publisher.requests == ["/client.json"] and not Token.objects.exists()
