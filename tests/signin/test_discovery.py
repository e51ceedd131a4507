import pytest
from django.test import Client
from oauth2_provider.models import Application

from gateway.site.settings.oauth import OAuth

from .helpers import CALLBACK, register

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(("path", "named"), [("", "/mcp"), ("/mcp", "/mcp"), ("/mcp/", "/mcp/")])
def test_each_form_of_the_address_has_its_exact_metadata(client, settings, path, named):
    document = client.get(f"/.well-known/oauth-protected-resource{path}").json()
    assert document["resource"] == settings.PUBLIC_URL + named
    assert document["authorization_servers"] == [settings.PUBLIC_URL]


@pytest.mark.parametrize("name", ["oauth-protected-resource", "oauth-authorization-server"])
def test_a_last_slash_finds_the_same_document(client, name):
    assert client.get(f"/.well-known/{name}/").json() == client.get(f"/.well-known/{name}").json()


def test_the_server_names_itself_by_its_public_address_whatever_the_host(client, settings):
    response = client.get("/.well-known/oauth-authorization-server", HTTP_HOST="localhost:1")
    document = response.json()
    assert document["issuer"] == settings.PUBLIC_URL
    assert document["token_endpoint"] == f"{settings.PUBLIC_URL}/oauth/token"
    assert document["code_challenge_methods_supported"] == ["S256"]
    assert "none" in document["token_endpoint_auth_methods_supported"]
    assert response["Access-Control-Allow-Origin"] == "*"


def test_a_client_that_also_lists_other_grants_gets_only_ours():
    device = "urn:ietf:params:oauth:grant-type:device_code"
    response = register(grant_types=["authorization_code", device, "client_credentials"])
    assert response.status_code == 201
    assert response.json()["grant_types"] == ["authorization_code", "refresh_token"]
    assert "client_secret" not in response.json()


def test_cursors_three_redirect_addresses_are_accepted():
    uris = [
        "cursor://anysphere.cursor-mcp/oauth/callback",
        "https://www.cursor.com/agents/mcp/oauth/callback",
        "http://localhost:8787/callback",
    ]
    assert register(redirect_uris=uris).json()["redirect_uris"] == uris


@pytest.mark.parametrize(
    "uri",
    [
        "http://app.test/callback",
        "http://127.0.0.1.app.test/callback",
        "http://app.test\\@127.0.0.1/",
        "https://user@app.test/",
        "https://*.app.test/",
        "https://app.test/#fragment",
        "https://app.test:99999/",
        "https://[::1::1]/",
        f"{CALLBACK} http://app.test/",
        f"{CALLBACK}\n",
        "javascript:alert(1)",
        "cursor://another-extension/callback",
    ],
)
def test_an_unsafe_redirect_address_is_not_registered(uri):
    assert register(redirect_uris=[CALLBACK, uri]).json()["error"] == "invalid_redirect_uri"
    assert not Application.objects.exists()


@pytest.mark.parametrize(
    "metadata",
    [
        {"grant_types": ["client_credentials"]},
        {"token_endpoint_auth_method": "private_key_jwt"},
        {"client_name": "nul\0"},
        {"client_name": "\ud800"},
        {"client_name": 7},
        {"padding": "x" * 20_000},
    ],
)
def test_unusable_metadata_is_not_registered(metadata):
    assert register(**metadata).json()["error"] == "invalid_client_metadata"
    assert not Application.objects.exists()


@pytest.mark.parametrize("body", [b"", b"[]", b"\xff\xfe\x00", b"[" * 9000], ids=range(4))
def test_a_body_that_is_no_json_object_is_refused(client, body):
    assert client.post("/oauth/register", body, "application/json").status_code == 400


def test_registration_is_limited_for_each_address(settings):
    settings.ACCOUNT_RATE_LIMITS = {"register_client": "2/h/ip"}
    assert [register().status_code for _ in range(3)] == [201, 201, 429]
    elsewhere = Client(REMOTE_ADDR="192.0.2.7")
    metadata = {"redirect_uris": [CALLBACK]}
    assert elsewhere.post("/oauth/register", metadata, "application/json").status_code == 201
    assert Client().post("/register", metadata, "application/json").status_code == 429
    assert Application.objects.count() == 3


def test_registration_can_be_turned_off(client, settings):
    settings.OAUTH = OAuth(oauth_registration=False)
    assert register().status_code == 403
    assert (
        "registration_endpoint" not in client.get("/.well-known/oauth-authorization-server").json()
    )
