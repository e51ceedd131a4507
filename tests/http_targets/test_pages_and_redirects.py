"""Reads that do not end with one answer."""

import pytest
from yarl import URL

from gateway.catalog import contract_hash
from gateway.config.contracts import Contract
from gateway.config.targets import Target
from gateway.connectors.http import pages, redirects
from gateway.outbound import guard

from .described import Described, fields, operation
from .documents import binding, document, imported
from .steps import approved

WHOLE = {"type": "integer"}
DEEP = {"name": "at", "style": "deepObject", "schema": fields(offset=WHOLE)}
LIST = {"/a": {"get": operation("list", {"name": "page", "schema": WHOLE}, "tag[]", DEEP)}}
LOGS = {"/logs/{id}": {"get": operation("get"), "delete": operation("delete")}}
CREDENTIALS = {
    "auth": {"bearer": {"secret": "token"}},
    "headers": {"X-Key": {"secret": "key"}, "X-Team": "7"},
    "secrets": {"token": "the-token", "key": "the-key"},
}


def test_the_agent_is_told_the_arguments_of_the_next_page(gateway, api):
    link = '<https://a.example/b/7?page=2&tag%5B%5D=x>; rel="next", </a?page=9>; rel="last"'
    api.respond = lambda seen: (200, ["item"], {} if "page" in seen.query else {"Link": link})
    agent = api.install(gateway, LIST)

    items, hint = agent.call("api_list", tag="x").body["content"]

    assert items["text"] == '["item"]'
    assert hint["text"].endswith('changed: {"page":2}')
    assert len(agent.call("api_list", tag="x", page=2).body["content"]) == 1


def test_a_secret_in_a_link_is_masked_and_a_contract_still_reads_json(gateway, api):
    api.respond = lambda seen: (200, ["item"], {"Link": "</a?tag[]=the-token>; rel=next"})
    observe = {"tool": "list", "state": {"first": "${{ result.json[0] }}"}}
    tools = {"add": {"observe": observe, "expect": {"first": "item"}}}
    paths = {"/a": LIST["/a"] | {"post": operation("add")}}
    agent = api.install(gateway, paths, tools=tools, **CREDENTIALS)

    reply = agent.call("api_list")

    assert "next page" in reply.body["content"][1]["text"] and "the-token" not in str(reply.body)
    assert approved(gateway, agent.call("api_add"))["status"] == "verified"


@pytest.mark.parametrize(
    ("link", "page"),
    [
        ('</a?page=1>; rel="prev"', None),
        ('</a?page=1>; title="a; rel=next, b"; rel="prev"', None),
        ('</a?page=1>; rel=prev, </a?page=3>; REL="last next"', ({"page": 3}, [])),
        ("</a?at[offset]=20>; rel=next", ({"at": {"offset": 20}}, [])),
        ("</a?cursor=x,y>; rel=next", ({}, ["cursor"])),
    ],
)
def test_a_link_header_is_read_as_rfc_8288_writes_it(link, page):
    tool = imported(document(LIST))["list"]
    found = pages.following({"Link": link}, "/a", binding(tool), tool["inputSchema"])
    assert (found and (found["arguments"], found["missing"])) == page


@pytest.fixture
def store(api, monkeypatch):
    """Another server of ours, under a name, to which the API redirects each GET."""
    monkeypatch.setattr(guard, "lookup", lambda host, port: ["127.0.0.1"])
    with Described() as running:
        running.host = f"store.test:{URL(running.url).port}"
        running.respond = lambda seen: (200, b"the log", {"content-type": "text/plain"})
        location = {"location": f"http://{running.host}/x%2Fy?signature=a%2Bb"}
        api.respond = lambda seen: (302, None, location) if seen.method == "GET" else (204, None)
        yield running


def test_a_listed_host_gives_the_answer_and_gets_no_credential(gateway, api, store):
    agent = api.install(gateway, LOGS, redirect_hosts=[store.host], **CREDENTIALS)

    assert agent.call("api_get", id="1").text == "the log"

    assert api.calls[-1].headers["authorization"] == "Bearer the-token"
    (seen,) = store.seen
    assert seen.target == "/x%2Fy?signature=a%2Bb"
    assert not {"authorization", "x-key", "x-team"} & {name.lower() for name in seen.headers}


@pytest.mark.parametrize("hosts", [[], ["store.test"], ["other.test"]])
def test_a_host_that_is_not_listed_is_not_asked(gateway, api, store, hosts):
    reply = api.install(gateway, LOGS, redirect_hosts=hosts).call("api_get", id="1")
    assert (reply.code, store.seen) == ("target_unavailable", [])
    assert "signature" not in reply.text


def test_a_listed_host_must_still_pass_the_address_guard(gateway, api, store, monkeypatch):
    monkeypatch.setattr(guard, "lookup", lambda host, port: ["127.0.0.2"])
    reply = api.install(gateway, LOGS, redirect_hosts=[store.host]).call("api_get", id="1")
    assert "loopback address" in reply.text


def test_the_other_host_cannot_send_our_credential_anywhere_on_the_target(gateway, api, store):
    store.respond = lambda seen: (302, None, {"location": f"{api.url}/admin"})
    hosts = [store.host, api.url.removeprefix("http://")]
    reply = api.install(gateway, LOGS, redirect_hosts=hosts, **CREDENTIALS).call("api_get", id="1")
    assert (reply.is_error, [seen.path for seen in api.calls]) == (True, ["/logs/1"])


def test_a_404_of_the_other_host_does_not_verify_a_delete(gateway, api, store, monkeypatch):
    monkeypatch.setattr("gateway.operations.execution.verifying.READS_BEFORE_UNVERIFIED", 1)
    store.respond = lambda seen: (404 if api.writes else 200, {})
    held = api.install(gateway, LOGS, redirect_hosts=[store.host]).call("api_delete", id="1")
    assert approved(gateway, held)["status"] == "unverified"


def test_a_write_is_not_redirected(gateway, api, store):
    api.respond = lambda seen: (307, None, {"location": f"http://{store.host}/"})
    paths = {"/a": {"post": operation("add")}}
    held = api.install(gateway, paths, redirect_hosts=[store.host]).call("api_add")
    assert (approved(gateway, held)["status"], store.seen) == ("unknown", [])


@pytest.mark.parametrize(
    ("url", "listed"),
    [
        ("https://logs.example/a", True),
        ("https://A.b.blob.example", True),
        ("https://ported.example:8443", True),
        ("http://logs.example", False),
        ("https://logs.example:8443", False),
        ("https://blob.example", False),
        ("https://evilblob.example", False),
        ("https://logs.example.evil.example", False),
        ("https://logs.example@evil.example", False),
        ("https://ann@logs.example", False),
    ],
)
def test_a_host_is_listed_by_name_port_and_scheme(url, listed):
    hosts = ["logs.example", "*.blob.example", "ported.example:8443"]
    assert redirects.is_listed(URL(url), hosts, secure=True) is listed


def test_the_list_counts_in_the_contract_hash_and_cannot_be_everything():
    def hash_with(**more):
        return contract_hash.of(
            Contract(), Target(kind="http", url="https://a.test", raw=True, **more)
        )

    assert hash_with() != hash_with(redirect_hosts=["b.test"])
    for host in ("*", "*.com", "https://b.test"):
        with pytest.raises(ValueError, match="redirect_hosts"):
            hash_with(redirect_hosts=[host])
