"""Our client against the official SDK in both eras, and against the official npm servers."""

import asyncio
import sys

import pytest

from gateway.connectors.base import NotSent, ToolCall
from gateway.connectors.mcp import listener, session, streamable
from tests.support.processes import Process
from tests.support.programs import environment, require, require_node_package, search_path
from tests.support.waiting import free_port, is_listening

from .support import HERE, connect, read, until, write

pytestmark = [pytest.mark.extended, pytest.mark.anyio, pytest.mark.usefixtures("closing")]

SDK_SERVER = [sys.executable, str(HERE / "sdk_server.py")]
ERAS = {"auto": "2026-07-28", "handshake": "2025-11-25"}


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    port, log = free_port(), tmp_path_factory.mktemp("sdk") / "log"
    process = Process([*SDK_SERVER, port], log, ready=lambda: is_listening(port)).start()
    yield f"http://127.0.0.1:{port}"
    process.kill()


def relayed(method, params):
    return ToolCall({}, params, read_only=True, method=method)


def npm_server(name, *arguments, **settings):
    require("node")
    return connect(command=[require(name), *arguments], env={"PATH": search_path()}, **settings)


@pytest.mark.parametrize("protocol", ERAS)
@pytest.mark.parametrize("way", ["stdio", "events", "json"])
async def test_an_sdk_server_is_listed_called_and_heard(address, way, protocol):
    place = {"command": SDK_SERVER} if way == "stdio" else {"url": f"{address}/{way}"}
    target = connect(**place, protocol=protocol, relay=["prompts", "resources"])
    generation = await target.connect()

    listing = await target.listing()
    tools = {tool["name"]: tool for tool in listing.tools}
    assert tools["add"]["outputSchema"]["properties"]["result"]["type"] == "integer"
    assert listing.instructions == "Be brief."
    assert [prompt["name"] for prompt in listing.prompts] == ["greet"]
    assert [resource["uri"] for resource in listing.resources] == ["note://today"]

    assert (await target.call(read("revision"))).text == ERAS[protocol]
    assert (await target.call(write("add", a=2, b=3))).body == {
        "content": [{"type": "text", "text": "5"}],
        "structuredContent": {"result": 5},
        "isError": False,
    }
    mirrored = ToolCall(tools["locate"], {"region": "Île-de-France"}, read_only=True)
    assert (await target.call(mirrored)).text == "Île-de-France"
    note = await target.call(relayed("resources/read", {"uri": "note://today"}))
    assert note.body["contents"][0]["text"] == "Nothing planned."
    with pytest.raises(NotSent, match="not relayed"):
        await target.call(relayed("completion/complete", {}))
    assert await target.connect() == generation
    if way == "json":
        return

    reports = []

    async def on_progress(*report):
        reports.append(report)

    assert (await target.call(read("count", on_progress))).text == "counted"
    assert reports == [(1, 2, "step 1"), (2, 2, "step 2")]
    await target.call(read("change"))
    await until(lambda: target._inner._generation != generation)
    assert await target.connect() != generation


async def test_listening_survives_renewal_and_does_not_keep_a_server_from_stopping(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(listener, "RENEW_SECONDS", 0.2)
    port = free_port()
    process = Process([*SDK_SERVER, port], tmp_path / "log", ready=lambda: is_listening(port))
    try:
        process.start()
        target = connect(url=f"http://127.0.0.1:{port}/events")
        await asyncio.gather(target.connect(), asyncio.sleep(1))
        generation = await target.connect()
        await target.call(read("change"))
        await until(lambda: target._inner._generation != generation)
        process.child.terminate()
        await until(lambda: not process.running)
    finally:
        process.kill()


async def test_an_idle_target_is_left_alone_and_is_read_and_heard_again_when_used(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(listener, "RENEW_SECONDS", 0.5)
    monkeypatch.setattr(streamable, "IDLE_SECONDS", 0.5)
    port, log = free_port(), tmp_path / "log"
    process = Process([*SDK_SERVER, port], log, ready=lambda: is_listening(port)).start()
    try:
        target = connect(url=f"http://127.0.0.1:{port}/events")
        generation = await target.connect()
        await until(lambda: target._inner._writer.session.transport._listener.resting)
        asked = log.read_text()
        await asyncio.sleep(1.5)
        assert log.read_text() == asked
        assert asked.count("subscriptions/listen") in (1, 2)
        rested = await target.connect()
        assert rested != generation

        monkeypatch.setattr(listener, "RENEW_SECONDS", 60)
        await target.call(read("change"))
        await until(lambda: target._inner._generation != rested)
        assert not target._inner._writer.session.transport._listener.resting
    finally:
        process.kill()


@pytest.mark.parametrize("protocol", ["auto", "handshake", "stateless"])
async def test_a_legacy_sse_address_is_called_what_it_is(address, protocol):
    with pytest.raises(NotSent, match=r"speaks HTTP\+SSE.*often /mcp"):
        await connect(url=f"{address}/sse", protocol=protocol).listing()


async def test_a_slow_starter_is_still_spoken_to_in_the_newest_revision(monkeypatch):
    monkeypatch.setattr(session, "PROBE_SECONDS", 0)
    assert (await connect(command=SDK_SERVER).call(read("revision"))).text == ERAS["auto"]


async def test_prompts_and_resources_are_not_listed_unless_relayed(address):
    listing = await connect(url=f"{address}/json").listing()
    assert listing.tools
    assert listing.prompts == listing.resources == listing.resource_templates == []


async def test_a_redirect_to_the_same_server_is_followed(address):
    assert (await connect(url=f"{address}/json/").call(write("add", a=1, b=1))).text == "2"


async def test_a_typescript_server_with_sessions_is_heard_and_found_again_after_a_restart(tmp_path):
    port, script = free_port(), (HERE / "sdk_server.mjs").read_text()
    process = Process(
        [require("node"), "--input-type=module", "--eval", script],
        tmp_path / "log",
        ready=lambda: is_listening(port),
        cwd=require_node_package("@modelcontextprotocol/sdk"),
        env=environment(PORT=str(port)),
    )
    try:
        process.start()
        target = connect(url=f"http://127.0.0.1:{port}/mcp")
        generation = await target.connect()
        await until(lambda: target._inner._writer.session.transport._listener._started.is_set())
        assert (await target.call(write("grow"))).text == "grown"
        await until(lambda: target._inner._generation != generation)
        assert len((await target.listing()).tools) == 2
        process.kill()
        process.start()
        with pytest.raises(NotSent, match="session"):
            await target.call(write("grow"))
        assert len((await target.listing()).tools) == 1
    finally:
        process.kill()


async def test_the_filesystem_server_writes_and_reads(tmp_path):
    files, path = npm_server("mcp-server-filesystem", str(tmp_path)), tmp_path / "note.txt"
    assert (await files.call(read("read_text_file", path=str(path)))).is_error
    await files.call(write("write_file", path=str(path), content="é\r\n"))
    assert path.read_bytes() == "é\r\n".encode()
    assert (await files.call(read("read_text_file", path=str(path)))).text == "é\r\n"


async def test_the_everything_server_gives_images_links_and_completions():
    target = npm_server("mcp-server-everything", "stdio", relay=["resources", "completion"])
    listing = await target.listing()
    assert listing.instructions and listing.resources and listing.resource_templates
    assert not [tool for tool in listing.tools if "sampling" in tool["name"]]
    image = await target.call(read("get-tiny-image"))
    assert "image" in [block["type"] for block in image.body["content"]]
    links = await target.call(read("get-resource-links", count=2))
    assert [block["type"] for block in links.body["content"]].count("resource_link") == 2
    completion = await target.call(
        relayed(
            "completion/complete",
            {
                "ref": {"type": "ref/prompt", "name": "completable-prompt"},
                "argument": {"name": "department", "value": "Eng"},
            },
        )
    )
    assert completion.body["completion"]["values"] == ["Engineering"]


async def test_a_server_fixed_to_the_stateless_protocol_is_not_given_a_handshake(server):
    with pytest.raises(NotSent, match="does not speak MCP 2026-07-28"):
        await connect(url=server.url, protocol="stateless").connect()
    assert [request.method for request in server.requests].count("POST") == 1
