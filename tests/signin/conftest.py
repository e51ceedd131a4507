import ssl
from datetime import timedelta

import pytest
from django.utils import timezone

from gateway.oauth import company_tokens
from gateway.outbound import client, guard
from gateway.site.settings.oauth import OAuth
from gateway.site.settings.signin import SignIn

from .helpers import OAuthClient, person, signed_in
from .issuer import CLIENT_ID, CLIENT_SECRET, Issuer, certificate

GROUPS = """{
    "Staff": {"roles": ["operator"], "groups": ["staff"]},
    "Finance": [{"roles": ["approver"], "groups": ["finance"]},
                {"workspace": "acme", "roles": ["auditor"]}]
}"""


@pytest.fixture
def olivia(db):
    """An operator's browser."""
    person("olivia", "operator")
    return signed_in("olivia")


@pytest.fixture
def app(db):
    return OAuthClient()


@pytest.fixture(scope="module")
def _issuer():
    with Issuer() as issuer:
        yield issuer


@pytest.fixture
def issuer(_issuer):
    _issuer.reset()
    return _issuer


@pytest.fixture
def sso(issuer, settings):
    settings.SIGNIN = SignIn(
        oidc_issuer=issuer.url,
        oidc_client_id=CLIENT_ID,
        oidc_client_secret=CLIENT_SECRET,
        oidc_name="Acme ID",
        oidc_groups=GROUPS,
    )
    issuer.claims = {"sub": "u-1", "preferred_username": "sam", "groups": ["Staff"]}
    return issuer


@pytest.fixture
def company(issuer, settings, monkeypatch):
    monkeypatch.setattr(company_tokens, "keys", company_tokens.Keys())
    settings.OAUTH = OAuth(
        jwt_issuer=issuer.url, jwt_jwks_url=f"{issuer.url}/keys", jwt_network_allow="127.0.0.1"
    )
    return issuer


@pytest.fixture
def publisher(tmp_path, settings, monkeypatch):
    """Serves client metadata as https://client.test, a name that only a fake resolver knows."""
    path = certificate(tmp_path, "client.test")
    monkeypatch.setattr(guard, "lookup", lambda host, port: ["127.0.0.1"])
    monkeypatch.setattr(client, "tls_context", lambda: ssl.create_default_context(cafile=path))
    settings.OAUTH = OAuth(oauth_network_allow="127.0.0.1/32")
    with Issuer(path) as host:
        host.client_id = f"https://client.test:{host.server_port}/client.json"
        host.metadata = {
            "client_id": host.client_id,
            "client_name": "Published client",
            "redirect_uris": ["http://127.0.0.1/callback"],
        }
        host.documents["/client.json"] = (200, host.metadata, {"Cache-Control": "max-age=600"})
        yield host


@pytest.fixture
def later(monkeypatch):
    """Moves Django's clock forward."""

    def move(**span):
        before = timezone.now
        monkeypatch.setattr(timezone, "now", lambda: before() + timedelta(**span))

    return move
