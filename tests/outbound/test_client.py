"""The client against loopback servers of its own, with a fake resolver."""

import asyncio
import datetime
import gzip
import ssl
from ipaddress import ip_network

import pytest
from aiohttp import web
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from gateway.outbound import client as outbound
from gateway.outbound import guard
from gateway.outbound.errors import Interrupted, NotDelivered, Refused, TooLarge
from tests.connectors.support import Site

pytestmark = pytest.mark.anyio

LOOPBACK = [ip_network("127.0.0.1/32")]


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def lookups(monkeypatch):
    asked = []
    monkeypatch.setattr(guard, "lookup", lambda host, port: asked.append(host) or ["127.0.0.1"])
    return asked


async def answer(request):
    if request.path == "/redirect":
        headers = {"Location": request.query.get("to", request.raw_path)}
        return web.Response(status=int(request.query["status"]), headers=headers)
    if request.path == "/hang":
        await asyncio.Event().wait()
    if request.path == "/drop":
        request.transport.abort()
    if request.path == "/bomb":
        packed = gzip.compress(bytes(20_000_000))
        return web.Response(body=packed, headers={"Content-Encoding": "gzip"})
    return web.Response(text=request.raw_path, headers={"Set-Cookie": "a=b"})


@pytest.fixture
async def site():
    site = await Site(answer).start()
    yield site
    await site.stop()


@pytest.fixture
async def send():
    clients = {True: outbound.Client(LOOPBACK), False: outbound.Client()}

    async def send(method, url, allowed=True, timeout=30, **options):
        return await clients[allowed].request(method, url, timeout=timeout, **options)

    yield send
    for client in clients.values():
        await client.close()


@pytest.mark.parametrize("host", ["127.0.0.1", "name.test", "0x7f.1", "[::ffff:127.0.0.1]"])
async def test_loopback_is_refused_however_it_is_written(site, send, host):
    with pytest.raises(Refused, match=r"network\.allow"):
        await send("GET", f"http://{host}:{site.port}/", allowed=False)
    assert not site.requests


@pytest.mark.parametrize(
    "url",
    [
        "http://2130706433:PORT/",
        "http://127.1:PORT/",
        "http://u:p@127.0.0.1:PORT/",
        "ftp://127.0.0.1:PORT/",
        "http://[",
        "http:///",
        "http://127.0.0.1:99999/",
        "",
    ],
)
async def test_an_odd_address_is_not_dialled(site, send, url):
    with pytest.raises(NotDelivered):
        await send("GET", url.replace("PORT", str(site.port)))
    assert not site.requests


async def test_the_address_that_was_checked_is_the_one_dialled(site, send, lookups):
    await send("GET", f"http://name.test:{site.port}/")
    assert lookups == ["name.test"]
    assert site.requests[0].headers["Host"] == f"name.test:{site.port}"


async def test_a_path_is_sent_as_it_was_given(site, send):
    path = "/a%2Fb/%2e%2e/%41//c?q=%26+%2B"
    assert (await send("GET", site.url + path)).body.decode() == path


async def test_proxies_and_cookies_are_not_used(site, send, monkeypatch):
    proxy = await Site(answer).start()
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("no_proxy", "")
    for _ in range(2):
        await send("GET", f"http://name.test:{site.port}/")
    await proxy.stop()
    assert not proxy.requests
    assert "Cookie" not in site.requests[1].headers


async def test_a_redirect_to_another_origin_is_not_followed(site, send):
    other = await Site(answer).start()
    with pytest.raises(Interrupted, match="another origin"):
        await send("GET", f"{site.url}/redirect?status=302&to={other.url}/", repeatable=True)
    await other.stop()
    assert not other.requests


@pytest.mark.parametrize(("status", "final"), [(301, 301), (303, 303), (307, 200), (308, 200)])
async def test_a_write_follows_only_a_redirect_that_says_nothing_ran(site, send, status, final):
    response = await send("POST", f"{site.url}/redirect?status={status}&to=/new", body=b"x")
    assert (response.status, len(site.requests)) == (final, 2 if final == 200 else 1)


async def test_a_redirect_loop_ends(site, send):
    with pytest.raises(Interrupted, match="more than 3 times"):
        await send("GET", f"{site.url}/redirect?status=307")


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE", "GET"])
async def test_a_write_is_never_sent_again(site, send, method):
    with pytest.raises(Interrupted, match="without answering"):
        await send(method, f"{site.url}/drop")
    assert len(site.requests) == 1


async def test_a_timeout_does_not_quote_the_url(site, send):
    with pytest.raises(Interrupted) as failure:
        await send("POST", f"{site.url}/hang?key=hush", timeout=1)
    assert str(failure.value) == f"127.0.0.1:{site.port} did not answer within 1 s."


async def test_the_size_cap_counts_decompressed_bytes(site, send):
    with pytest.raises(TooLarge, match="1,048,576 bytes"):
        await send("GET", f"{site.url}/bomb")


async def test_a_line_break_in_a_header_is_not_sent(site, send):
    with pytest.raises(NotDelivered):
        await send("POST", site.url, headers={"X-Key": "a\r\nX-Other: b"})
    assert not site.requests


async def test_synchronous_callers_pass_the_same_guard(site):
    fetched = await asyncio.to_thread(outbound.fetch, "GET", site.url, timeout=30, allow=LOOPBACK)
    assert fetched.body == b"/"
    with pytest.raises(Refused, match=r"to smtp\.allow"):
        await asyncio.to_thread(outbound.fetch, "GET", site.url, timeout=30, setting="smtp.allow")
    with pytest.raises(Refused):
        guard.dial("name.test", site.port, timeout=30)
    with guard.dial("name.test", site.port, timeout=30, allow=LOOPBACK) as connection:
        assert connection.getpeername() == ("127.0.0.1", site.port)


def self_signed(name, path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    subject, day = x509.Name.from_rfc4514_string(f"CN={name}"), datetime.timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    private = key.private_bytes(pem, form, serialization.NoEncryption())
    path.write_bytes(certificate.public_bytes(pem) + private)
    return path


async def test_a_certificate_must_be_trusted_and_match_the_name(send, tmp_path, monkeypatch):
    pem = self_signed("name.test", tmp_path / "name.pem")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    site = await Site(answer).start(tls)
    with pytest.raises(NotDelivered, match=r"not trusted: self.signed"):
        await send("POST", f"https://name.test:{site.port}/")

    monkeypatch.setattr(outbound, "tls_context", lambda: ssl.create_default_context(cafile=pem))
    with pytest.raises(NotDelivered, match="mismatch"):
        await send("GET", f"https://other.test:{site.port}/", repeatable=True)
    assert not site.requests
    assert (await send("GET", f"https://name.test:{site.port}/", repeatable=True)).status == 200
    await site.stop()
