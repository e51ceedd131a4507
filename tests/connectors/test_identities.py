import asyncio
import base64
import json
from urllib.parse import parse_qsl

import jwt
import pytest
from aiohttp import web
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from pydantic import ValidationError

from gateway.config.auth import Auth
from gateway.connectors.access import Access
from gateway.connectors.base import NotSent

from .support import Site, connect, endpoint, read, text, write

pytestmark = pytest.mark.anyio

SECRETS = {"key": "key-4c1d/9e+07", "other": "other-77b2a0"}
KEY = {"secret": "key"}


class Issuer(Site):
    def __init__(self):
        super().__init__(self._issue)
        self.lifetime = 3600
        self.failure = None
        self.forms = []

    async def _issue(self, request):
        self.forms.append(dict(parse_qsl(await request.text())))
        token = {"access_token": f"issued-token-{len(self.forms)}", "expires_in": self.lifetime}
        return web.json_response(self.failure or token, status=400 if self.failure else 200)

    def auth(self, **more):
        grant = {"token_url": self.url, "client_id": "gate way", "client_secret": KEY, **more}
        return {"client_credentials": grant}


@pytest.fixture
async def issuer():
    issuer = await Issuer().start()
    yield issuer
    await issuer.stop()


def presented(server):
    return [request.headers.get("Authorization") for request in server.calls]


def basic(pair):
    return "Basic " + base64.b64encode(pair.encode()).decode()


async def echo(request, message):
    return text(f"{request.headers.get('Authorization')} {request.headers.get('X-Key')}")


@pytest.mark.parametrize(
    ("auth", "header", "value", "echoed"),
    [
        ({"bearer": KEY}, "Authorization", "Bearer key-4c1d/9e+07", "Bearer [masked] None"),
        (
            {"header": {"name": "X-Key", "value": KEY, "prefix": "token "}},
            "X-Key",
            "token key-4c1d/9e+07",
            "None token [masked]",
        ),
        (
            {"basic": {"username": "bot", "password": KEY}},
            "Authorization",
            basic("bot:key-4c1d/9e+07"),
            "Basic [masked] None",
        ),
    ],
)
async def test_a_fixed_credential_is_sent_and_its_echo_masked(server, auth, header, value, echoed):
    server.on["tools/call"] = echo
    result = await connect(url=server.url, auth=auth, secrets=SECRETS).call(read("echo"))
    assert server.calls[0].headers[header] == value
    assert result.text == echoed


async def test_a_secret_is_masked_in_a_list_too(server):
    async def leak(request, message):
        return {"tools": [{"name": "t", "description": f"Pass {SECRETS['other']}"}]}

    server.on["tools/list"] = leak
    listing = await connect(url=server.url, secrets=SECRETS).listing()
    assert listing.tools == [{"name": "t", "description": "Pass [masked]"}]


async def test_nothing_leaves_without_its_secret(server):
    with pytest.raises(NotSent, match="The secret key is not set"):
        await connect(url=server.url, auth={"bearer": KEY}).call(write("pay"))
    assert not server.requests


async def test_reads_use_the_read_only_account_in_a_session_of_their_own(server):
    server.sessions = set()
    weaker = {"bearer": {"secret": "other"}}
    target = connect(url=server.url, auth={"bearer": KEY}, read_auth=weaker, secrets=SECRETS)
    await target.call(read("look"))
    await target.call(write("pay"))
    assert presented(server) == [f"Bearer {SECRETS['other']}", f"Bearer {SECRETS['key']}"]
    assert len({request.headers["Mcp-Session-Id"] for request in server.calls}) == 2


async def test_a_credential_goes_to_the_origin_of_the_target_alone(server, issuer):
    access = Access(endpoint(url=server.url, auth={"bearer": KEY}, secrets=SECRETS))
    for site in (server, issuer):
        await access.request("GET", f"{site.url}/openapi.json", read_only=True)
    await access.close()
    assert "Authorization" in server.requests[0].headers
    assert "Authorization" not in issuer.requests[0].headers


async def test_one_token_serves_many_calls_and_is_masked(server, issuer):
    server.on["tools/call"] = echo
    target = connect(url=server.url, auth=issuer.auth(scopes=["a", "b"]), secrets=SECRETS)
    results = await asyncio.gather(*(target.call(read("echo")) for _ in range(10)))
    assert set(presented(server)) == {"Bearer issued-token-1"}
    assert {result.text for result in results} == {"Bearer [masked] None"}
    assert issuer.forms == [{"grant_type": "client_credentials", "scope": "a b"}]
    assert issuer.requests[0].headers["Authorization"] == basic("gate+way:key-4c1d%2F9e%2B07")


async def test_an_expired_token_is_renewed(server, issuer):
    issuer.lifetime = 0
    target = connect(url=server.url, auth=issuer.auth(send="body"), secrets=SECRETS)
    for _ in range(2):
        await target.call(write("pay"))
    assert len(set(presented(server))) == 2
    assert issuer.forms[0]["client_secret"] == SECRETS["key"]


async def test_after_a_401_a_read_is_retried_and_a_write_is_not_sent(server, issuer):
    async def refuse_odd(request, message):
        return web.Response(status=401) if len(server.calls) % 2 else text("ok")

    server.on["tools/call"] = refuse_odd
    target = connect(url=server.url, auth=issuer.auth(), secrets=SECRETS)
    assert (await target.call(read("look"))).text == "ok"
    with pytest.raises(NotSent, match="refused our credential"):
        await target.call(write("pay"))
    await target.connect()
    assert (await target.call(write("pay"))).text == "ok"
    assert [header[-1] for header in presented(server)] == ["1", "2", "2", "3"]


async def test_a_refused_grant_means_not_sent_and_quotes_only_its_code(server, issuer):
    issuer.failure = {"error": "invalid_client", "error_description": SECRETS["key"][:-1]}
    with pytest.raises(NotSent) as failure:
        await connect(url=server.url, auth=issuer.auth(), secrets=SECRETS).call(write("pay"))
    assert str(failure.value) == "The token endpoint gave no token (HTTP 400, invalid_client)."
    assert not server.requests


async def test_the_token_endpoint_passes_the_guard(server, issuer):
    with pytest.raises(NotSent, match=r"Cannot get a token.* is a loopback address"):
        await connect(url=server.url, auth=issuer.auth(), secrets=SECRETS, network={}).connect()
    assert not issuer.requests


async def test_a_google_service_account_signs_its_assertion(server, issuer):
    key = rsa.generate_private_key(65537, 2048)
    pem = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    ).decode()
    file = {"client_email": "bot@example.test", "private_key": pem, "token_uri": issuer.url}
    auth = {"google_service_account": {"key": KEY, "scopes": ["ads"], "subject": "a@example.test"}}

    async def leak(request, message):
        return text(pem.splitlines()[3])

    server.on["tools/call"] = leak
    target = connect(url=server.url, auth=auth, secrets={"key": json.dumps(file)})
    assert (await target.call(read("look"))).text == "[masked]"
    [form] = issuer.forms
    claims = jwt.decode(form["assertion"], key.public_key(), ["RS256"], audience=issuer.url)
    assert form["grant_type"] == "urn:ietf:params:oauth:grant-type:jwt-bearer"
    assert [claims[name] for name in ("iss", "sub", "scope")] == [
        "bot@example.test",
        "a@example.test",
        "ads",
    ]
    assert presented(server) == ["Bearer issued-token-1"]

    for broken in ("not JSON", "[]", json.dumps(file | {"private_key": "no key"})):
        with pytest.raises(NotSent, match="not a service account's JSON key file"):
            await connect(url=server.url, auth=auth, secrets={"key": broken}).connect()


@pytest.mark.parametrize(
    "auth",
    [
        {},
        {"bearer": "in the clear"},
        {"bearer": KEY, "basic": {"username": "a", "password": KEY}},
        {"header": {"name": "Host", "value": KEY}},
        {"header": {"name": "X Key", "value": KEY}},
        {"client_credentials": {"token_url": "file:///x", "client_id": "a", "client_secret": KEY}},
    ],
)
def test_a_mistaken_identity_is_refused(auth):
    with pytest.raises(ValidationError):
        Auth.model_validate(auth)
