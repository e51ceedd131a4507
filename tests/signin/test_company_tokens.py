import time

import jwt
import pytest
from django.core.exceptions import ImproperlyConfigured
from django.utils import timezone

from gateway.identity.credentials import authenticate
from gateway.identity.models import Token
from gateway.oauth import company_tokens
from gateway.site.settings.oauth import OAuth

from .helpers import person
from .issuer import new_key
from .test_single_sign_on import arrive

CLAIMS = {
    "sub": "olivia",
    "aud": "http://127.0.0.1:8000/mcp",
    "client_id": "planner",
    "scope": "openid read write",
}


@pytest.fixture(autouse=True)
def people(db):
    person("olivia", "operator")
    person("aaron", "approver")
    person("stranger", "operator", workspace="acme")


def change(settings, **options):
    settings.OAUTH = settings.OAUTH.model_copy(update=options)


def test_a_company_token_acts_for_its_operator_within_its_scopes(company):
    caller = authenticate(company.sign(CLAIMS))
    assert (caller.name, caller.agent, caller.classes) == ("olivia", "planner", {"read", "write"})
    assert authenticate(company.sign(CLAIMS | {"scope": None})).classes == set()
    assert Token.objects.get().kind == "jwt" and company.requests == ["/keys"]


def test_company_tokens_are_off_until_configured(issuer):
    assert authenticate(issuer.sign(CLAIMS)) is None and issuer.requests == []


@pytest.mark.parametrize(
    "claims",
    [
        {"aud": "https://other.test/mcp"},
        {"aud": "http://127.0.0.1:8000"},
        {"aud": "http://127.0.0.1:8000/mcp/more"},
        {"aud": None},
        {"iss": "http://127.0.0.1"},
        {"iss": None},
        {"exp": 1},
        {"exp": None},
        {"exp": [1]},
        {"exp": float("inf")},
        {"nbf": 2**33},
        {"sub": "nobody"},
        {"sub": "aaron"},
        {"sub": "stranger"},
        {"sub": "nul\0"},
        {"sub": None},
        {"client_id": None},
        {"client_id": "browser"},
    ],
    ids=str,
)
def test_a_well_signed_token_with_wrong_claims_is_refused(company, claims):
    assert authenticate(company.sign(CLAIMS | claims)) is None
    assert not Token.objects.exists()


def test_a_token_without_the_issuers_signature_is_refused(company):
    claims = CLAIMS | {"iss": company.url, "exp": time.time() + 300}
    forged = [
        company.sign(CLAIMS, key=new_key()),
        jwt.encode(claims, None, "none", headers={"kid": "one"}) + "AA",
        jwt.encode(claims, "k" * 64, "HS256", headers={"kid": "one"}),
        "a.b.c",
    ]
    assert [authenticate(each) for each in forged] == [None] * 4


def test_a_revoked_connection_does_not_come_back_with_a_new_token(company):
    assert authenticate(company.sign(CLAIMS))
    Token.objects.update(revoked_at=timezone.now())
    assert authenticate(company.sign(CLAIMS | {"jti": "new"})) is None
    assert Token.objects.count() == 1


def test_a_new_key_is_fetched_but_made_up_ids_cause_no_flood(company, monkeypatch):
    monkeypatch.setattr(company_tokens.Keys, "RETRY", 3600)
    assert not any(authenticate(company.sign(CLAIMS, kid=str(n))) for n in range(5))
    assert company.requests == ["/keys"]
    monkeypatch.setattr(company_tokens.Keys, "RETRY", 0)
    company.keys = {"two": new_key()}
    assert authenticate(company.sign(CLAIMS, company.keys["two"], "two"))
    assert authenticate(company.sign(CLAIMS)) is None


def test_known_keys_outlast_an_outage_but_not_for_ever(company, monkeypatch):
    assert authenticate(company.sign(CLAIMS))
    company.documents["/keys"] = (503, {}, {})
    monkeypatch.setattr(company_tokens.Keys, "FRESH", 0)
    monkeypatch.setattr(company_tokens.Keys, "RETRY", 0)
    assert authenticate(company.sign(CLAIMS))
    monkeypatch.setattr(company_tokens.Keys, "USABLE", 0)
    assert authenticate(company.sign(CLAIMS)) is None


def test_keys_on_a_private_address_need_their_setting(company, settings, caplog):
    change(settings, jwt_network_allow="", oauth_network_allow="127.0.0.1")
    assert authenticate(company.sign(CLAIMS)) is None and company.requests == []
    assert "COUNTERSEAL_JWT_NETWORK_ALLOW" in caplog.text


def test_audience_claim_workspace_and_scope_names_can_be_the_companys(company, settings):
    change(settings, jwt_audience="api://cs", jwt_user_claim="upn", jwt_scope_prefix="cs.")
    change(settings, jwt_workspace="acme")
    claims = {"upn": "stranger", "azp": "https://app.test/id", "scp": ["cs.read", "write"]}
    caller = authenticate(company.sign(claims | {"aud": "api://cs"}))
    assert (caller.workspace, caller.classes) == ("acme", {"read"})
    assert caller.agent.startswith("client-")
    assert authenticate(company.sign(claims | {"aud": CLAIMS["aud"]})) is None


def test_the_sign_on_provider_names_people_by_their_subject(company, sso):
    arrive()
    assert authenticate(company.sign(CLAIMS | {"sub": "u-1"})).name == "sam"
    assert authenticate(company.sign(CLAIMS)) is None


def test_the_company_server_is_advertised_first_only_when_preferred(company, client, settings):
    def servers():
        return client.get("/.well-known/oauth-protected-resource").json()["authorization_servers"]

    assert servers() == [settings.PUBLIC_URL, company.url]
    change(settings, jwt_preferred=True)
    assert servers() == [company.url, settings.PUBLIC_URL]


def test_half_a_configuration_is_an_error():
    with pytest.raises(ImproperlyConfigured, match="COUNTERSEAL_JWT_JWKS_URL"):
        OAuth(jwt_issuer="https://id.test")
