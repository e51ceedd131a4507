import base64

import pytest
from django.core import serializers
from django.utils import timezone
from oauth2_provider.models import AccessToken, Application, Grant, RefreshToken

from gateway.identity.credentials import authenticate
from gateway.identity.models import Agent, Membership, Token, User
from gateway.oauth import housekeeping
from gateway.oauth.models import Connection

from .helpers import OAuthClient, audited, register

pytestmark = pytest.mark.django_db


def works(tokens):
    return authenticate(tokens["access_token"]) is not None


@pytest.mark.parametrize("days", [0, 20])
def test_a_code_used_again_ends_the_connection(olivia, app, later, days):
    code, unrelated = app.code(olivia), app.connect(olivia)
    tokens = app.exchange(code).json()
    later(days=days)
    housekeeping.remove_expired()
    assert works(renewed := app.refresh(tokens).json())

    for _ in range(2):
        assert app.exchange(code).json()["error"] == "invalid_grant"

    assert not works(tokens) and not works(renewed) and app.refresh(renewed).status_code == 400
    assert len(audited("oauth.code_reused")) == 1 and works(app.refresh(unrelated).json())


def test_a_used_code_alone_cannot_end_the_connection(olivia, app):
    code, other = app.code(olivia), OAuthClient()
    tokens = app.exchange(code).json()
    other.verifier = app.verifier

    assert other.exchange(code).status_code == 400
    for verifier in (None, "x" * 50):
        assert app.exchange(code, code_verifier=verifier).status_code == 400

    assert works(tokens) and not audited("oauth.code_reused")


@pytest.mark.parametrize(
    "changes",
    [
        {"code_verifier": None},
        {"code_verifier": "é" * 50},
        {"code_verifier": "x" * 50},
        {"redirect_uri": "http://127.0.0.1:7778/callback"},
        {"resource": "https://other.test/mcp"},
        {"client_id": "unknown"},
        {"client_id": None},
        {"client_id": "nul\0"},
        {"headers": {"Authorization": "Basic AGE6Yg=="}},
        {"headers": {"Authorization": "Basic é"}},
        {"grant_type": "client_credentials"},
        {"grant_type": "password", "username": "olivia", "password": "x"},
        {"grant_type": None},
    ],
    ids=str,
)
def test_a_faulty_exchange_gets_no_token(olivia, app, changes):
    response = app.exchange(app.code(olivia), **changes)
    assert response.status_code in (400, 401) and response.json()["error"]
    assert not AccessToken.objects.exists()


def test_another_client_can_use_neither_code_nor_refresh_token(olivia, app):
    other = OAuthClient()
    other.verifier = app.verifier
    assert other.exchange(app.code(olivia)).json()["error"] == "invalid_grant"
    tokens = app.connect(olivia)
    assert other.refresh(tokens).json()["error"] == "invalid_grant"
    other.post("/oauth/revoke", token=tokens["refresh_token"])
    assert works(tokens)


def test_a_confidential_client_needs_its_secret(olivia):
    registered = register(token_endpoint_auth_method="client_secret_basic").json()
    app, secret = OAuthClient(registered["client_id"]), registered["client_secret"]
    code, stored = app.code(olivia), Application.objects.get().client_secret
    for wrong in (None, "", "guess", stored):
        assert app.exchange(code, client_secret=wrong).json()["error"] == "invalid_client"
    basic = {"Authorization": "Basic " + base64.b64encode(f"{app.id}:{secret}".encode()).decode()}
    tokens = app.exchange(code, client_id=None, headers=basic).json()
    assert works(app.refresh(tokens, client_secret=secret).json())


def test_the_database_holds_no_code_or_token(olivia, app):
    code, tokens = app.code(olivia), app.connect(olivia)
    renewed = app.refresh(tokens).json()
    models = (Grant, AccessToken, RefreshToken, Connection, Token)
    stored = serializers.serialize("json", [row for m in models for row in m.objects.all()])
    texts = [each[kind] for each in (tokens, renewed) for kind in ("access_token", "refresh_token")]
    assert not [text for text in [code, *texts] if text[4:] in stored]
    assert authenticate(renewed["refresh_token"]) is None


def test_codes_access_tokens_and_idle_connections_expire(olivia, app, later):
    code, tokens = app.code(olivia), app.connect(olivia)
    later(minutes=16)
    assert app.exchange(code).status_code == 400 and not works(tokens)
    for _ in range(2):
        later(days=29)
        housekeeping.remove_expired()
        assert works(tokens := app.refresh(tokens).json())
    later(days=31)
    assert app.refresh(tokens).json()["error"] == "invalid_grant"


@pytest.mark.parametrize("audience", [[], ["http://127.0.0.1:8000"], ["https://other.test/mcp"]])
def test_a_token_for_any_other_audience_is_refused(olivia, app, audience):
    tokens = app.connect(olivia)
    AccessToken.objects.update(resource=audience)
    assert not works(tokens)


def test_a_repeated_refresh_gets_the_same_answer_for_a_short_while(olivia, app):
    tokens = app.connect(olivia)
    first, second = app.refresh(tokens).json(), app.refresh(tokens).json()
    assert first["refresh_token"] == second["refresh_token"] != tokens["refresh_token"]
    assert works(tokens) and works(first) and works(second)
    assert works(app.refresh(second).json())


def test_a_refresh_token_used_again_later_ends_the_connection(olivia, app, later):
    tokens, unrelated = app.connect(olivia), app.connect(olivia)
    renewed = app.refresh(tokens).json()
    later(seconds=31)
    assert works(renewed) and not works(tokens)
    assert app.refresh(tokens).json()["error"] == "invalid_grant"
    assert not works(renewed) and app.refresh(renewed).status_code == 400
    assert len(audited("oauth.refresh_reused")) == 1 and works(unrelated)


def test_a_refresh_can_narrow_the_classes_but_not_widen_them(olivia, app):
    tokens = app.connect(olivia, classes=["read", "write"])
    assert app.refresh(tokens, scope="read operate").json()["error"] == "invalid_scope"
    narrow = app.refresh(tokens, scope="read offline_access", scopes="operate").json()
    assert authenticate(narrow["access_token"]).classes == {"read"}


@pytest.mark.parametrize(
    ("model", "change"),
    [
        (Token, {"revoked_at": timezone.now()}),
        (Agent, {"revoked_at": timezone.now()}),
        (Membership, {"revoked_at": timezone.now()}),
        (Membership, {"roles": ["approver"]}),
        (User, {"is_active": False}),
    ],
    ids=["token", "agent", "operator", "role", "account"],
)
def test_nothing_is_issued_once_the_authority_is_gone(olivia, app, model, change):
    code, tokens = app.code(olivia), app.connect(olivia)
    model.objects.update(**change)
    assert app.exchange(code).json()["error"] == "invalid_grant"
    assert app.refresh(tokens).json()["error"] == "invalid_grant"


def test_a_client_can_sign_itself_out(olivia, app):
    tokens = app.connect(olivia)
    assert app.post("/oauth/revoke", token=tokens["refresh_token"]).status_code == 200
    assert not works(tokens) and app.refresh(tokens).status_code == 400


def test_housekeeping_removes_only_clients_that_nobody_consented_to(olivia, app, later):
    app.connect(olivia)
    OAuthClient()
    later(days=8)
    housekeeping.remove_expired()
    assert [each.client_id for each in Application.objects.all()] == [app.id]
    assert not AccessToken.objects.exists()
