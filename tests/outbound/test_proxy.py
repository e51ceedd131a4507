"""The outbound proxy, with a proxy and a site of the test's own on loopback."""

import asyncio
import base64
import ssl
from ipaddress import ip_network

import pytest
import trustme
from aiohttp import web
from django.core.exceptions import ImproperlyConfigured

from gateway.outbound import guard, tls
from gateway.outbound.client import Client
from gateway.outbound.errors import NotDelivered, Refused
from gateway.site.settings.environment import Environment, read
from tests.connectors.support import Site

pytestmark = pytest.mark.anyio

CA = trustme.CA()
NAMES = {"shop.test": ["127.0.0.1"], "mixed.test": ["127.0.0.1", "127.0.0.2"]}
CREDENTIAL = b"Basic " + base64.b64encode(b"gate:p@ss")


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def lookups(monkeypatch):
    def lookup(host, port):
        if host not in NAMES:
            raise NotDelivered(f"Cannot resolve {host}")
        return NAMES[host]

    monkeypatch.setattr(guard, "lookup", lookup)


@pytest.fixture(params=["http", "https"])
async def site(request):
    async def answer(_):
        return web.Response(text="done")

    secure = None
    if request.param == "https":
        secure = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        CA.issue_cert("shop.test", "outside.test", "127.0.0.1").configure_cert(secure)
    running = await Site(answer).start(secure)
    running.at = lambda host: f"{request.param}://{host}:{running.port}/pay"
    yield running
    await running.stop()


@pytest.fixture
async def proxied(site, settings):
    """The first lines that reach the proxy. Whatever it is asked for, it dials the site."""
    lines = []

    async def copy(reader, writer):
        while data := await reader.read(65536):
            writer.write(data)
        writer.close()

    async def serve(reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        lines.append(head.split(b"\r\n")[0].decode())
        if CREDENTIAL not in head:
            writer.write(b"HTTP/1.1 407 No\r\nContent-Length: 0\r\n\r\n")
            return writer.close()
        theirs, onward = await asyncio.open_connection("127.0.0.1", site.port)
        if head.startswith(b"CONNECT"):
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        else:
            onward.write(head)
        await asyncio.gather(copy(reader, onward), copy(theirs, writer), return_exceptions=True)

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        port = server.sockets[0].getsockname()[1]
        settings.OUTBOUND_PROXY = f"http://gate:p%40ss@127.0.0.1:{port}"
        yield lines


async def post(url, allow=("127.0.0.1/32",)):
    trusting = tls.context(CA.cert_pem.bytes().decode())
    client = Client([ip_network(each) for each in allow], tls=lambda _: trusting)
    try:
        return (await client.request("POST", url, timeout=20)).body
    finally:
        await client.close()


@pytest.mark.parametrize(("host", "allow"), [("shop.test", ["127.0.0.1/32"]), ("outside.test", [])])
async def test_a_request_goes_through_it(site, proxied, host, allow):
    assert await post(site.at(host), allow) == b"done"
    assert [host in line for line in proxied] == [True]
    if site.at(host).startswith("https"):
        assert "Proxy-Authorization" not in site.requests[0].headers


@pytest.mark.parametrize(("host", "allow"), [("shop.test", []), ("mixed.test", ["127.0.0.1/32"])])
async def test_the_guard_still_refuses_what_it_can_see(site, proxied, host, allow):
    with pytest.raises(Refused):
        await post(site.at(host), allow)
    assert (proxied, site.requests) == ([], [])


@pytest.mark.parametrize("host", ["shop.test", "127.0.0.1"])
async def test_listed_hosts_and_loopback_are_dialled_directly(site, proxied, settings, host):
    settings.OUTBOUND_DIRECT = ["*.test"]
    assert await post(site.at(host)) == b"done"
    assert proxied == []


async def test_a_refused_credential_means_that_nothing_was_sent(site, proxied, settings):
    settings.OUTBOUND_PROXY = settings.OUTBOUND_PROXY.replace("p%40ss", "wrong")
    with pytest.raises(NotDelivered, match=r"proxy.*407"):
        await post(site.at("shop.test"))
    assert site.requests == []


@pytest.mark.parametrize("given", ["proxy:3128", "socks5://proxy:1080", "http://a:hidden#@p:1"])
def test_a_bad_address_is_named_without_its_password(monkeypatch, given):
    monkeypatch.setenv("COUNTERSEAL_OUTBOUND_PROXY", given)
    with pytest.raises(ImproperlyConfigured, match="OUTBOUND_PROXY: give http") as caught:
        read(Environment)
    assert "hidden" not in str(caught.value)
