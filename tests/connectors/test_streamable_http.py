"""What counts as not sent, ambiguous or rejected over HTTP, by what the server received."""

import asyncio
import json

import pytest
from aiohttp import web

from gateway.connectors.base import Ambiguous, NotSent, Oversized
from tests.support.waiting import free_port

from .support import MIB, Scripted, connect, event, event_stream, read, text, until, write

pytestmark = pytest.mark.anyio


def always(make):
    async def handler(request, message):
        return make(message)

    return handler


def body(content, status=200):
    """Raw bytes, in which ID stands for the request's id."""
    return always(
        lambda message: web.Response(
            status=status, body=content.replace(b"ID", str(message["id"]).encode())
        )
    )


async def hang_up(request, message):
    request.transport.abort()
    return web.Response()


async def hang(request, message):
    await asyncio.Event().wait()


async def empty_stream(request, message):
    return await event_stream(request)


async def test_a_refused_connection_means_not_sent(closing):
    with pytest.raises(NotSent, match="Connection refused"):
        await connect(url=f"http://127.0.0.1:{free_port()}/mcp").call(write("pay"))


async def test_an_older_server_is_not_sent_a_method_that_it_does_not_know(server):
    await connect(url=server.url).connect()
    methods = [(await request.json())["method"] for request in server.requests]
    assert methods == ["ping", "initialize", "notifications/initialized"]


async def test_the_guard_names_the_setting_of_this_target(server):
    with pytest.raises(NotSent, match=r"add 127.0.0.1/32 to targets.bank.network.allow"):
        await connect(name="bank", url=server.url, network={}).call(write("pay"))
    assert not server.requests


async def test_a_target_that_stopped_since_the_last_call_means_not_sent(server):
    target = connect(url=server.url)
    generation = await target.connect()
    await target.call(read("look"))
    await server.stop()
    with pytest.raises(NotSent):
        await target.call(write("pay"))
    await server.start()
    assert await target.connect() != generation
    assert len(server.calls) == 1


async def test_reads_share_a_connection_and_each_write_has_its_own(server):
    target, ports = connect(url=server.url), []

    async def note_port(request, message):
        ports.append(request.transport.get_extra_info("peername")[1])
        return text("ok")

    server.on["tools/call"] = note_port
    for call in (read("look"), read("look"), write("pay"), write("pay")):
        await target.call(call)
    assert ports[0] == ports[1] and len(set(ports)) == 3


@pytest.mark.parametrize(
    "answer",
    [
        hang_up,
        hang,
        empty_stream,
        body(b"", 500),
        body(b"", 202),
        body(b"", 408),
        body(b'{"id": ID, "error": {"code": -32602, "message": "no"}}', 502),
        body(b"<html>"),
        body(b'{"id": 999, "result": {}}'),
        body(b'{"id": ID, "result": []}'),
        body(b'{"id": ID, "result": {"content": "text"}}'),
        body(b'{"id": ID, "result": {"content": [{"type": "text", "text": 5}]}}'),
        body(b'{"id": ID, "result": {"resultType": "task", "taskId": "1"}}'),
        body(b'{"id": ID, "result": {"x": ' + b"[" * 500 + b"]" * 500 + b"}}"),
        body(b'{"id": ID, "result": {"x": ' + b"[" * 5000 + b"]" * 5000 + b"}}"),
        always(lambda _: web.Response(status=307, headers={"Location": "http://127.0.0.1:1/"})),
    ],
)
async def test_a_write_without_a_sound_answer_is_ambiguous_and_sent_once(server, answer):
    server.on["tools/call"] = answer
    with pytest.raises(Ambiguous):
        await connect(url=server.url, timeout="2s").call(write("pay"))
    assert len(server.calls) == 1


@pytest.mark.parametrize(
    ("code", "message", "rejected"),
    [
        (-32601, "Method not found", True),
        (-32602, "Unknown tool: pay", True),
        (-32602, "Output validation error: Invalid structured content for tool pay", False),
        (-32602, "Invalid request parameters", False),
        (-32603, "Internal error", False),
        (-32001, "Request timed out", False),
        (0, "Something broke", False),
    ],
)
async def test_a_json_rpc_error_is_rejected_only_if_nothing_ran(server, code, message, rejected):
    error = json.dumps({"code": code, "message": message})
    server.on["tools/call"] = body(b'{"id": ID, "error": %s}' % error.encode())
    result = await connect(url=server.url).call(write("pay"))
    assert (result.is_error, result.text, result.rejected) == (True, message, rejected)


async def test_a_403_is_rejected_and_a_401_is_not_sent(server):
    server.on["tools/call"] = body(b"Forbidden", 403)
    result = await connect(url=server.url).call(write("pay"))
    assert result.rejected and "HTTP 403" in result.text
    server.on["tools/call"] = body(b"", 401)
    with pytest.raises(NotSent, match="HTTP 401"):
        await connect(url=server.url).call(write("pay"))


async def test_an_expired_session_means_not_sent_and_the_next_is_a_new_connection(closing):
    server = await Scripted(sessions=True).start()
    target = connect(url=server.url)
    generation = await target.connect()
    server.sessions.clear()
    with pytest.raises(NotSent, match="session"):
        await target.call(read("look"))
    assert await target.connect() != generation
    assert (await target.call(read("look"))).text == "done"
    server.sessions.clear()
    with pytest.raises(NotSent, match="session"):
        await target.call(write("pay"))
    assert len(server.calls) == 1
    await target.connect()
    assert (await target.call(write("pay"))).text == "done"
    await target.close()
    assert server.requests[-1].method == "DELETE"
    await server.stop()


async def test_a_lost_session_is_recognised_from_a_400_that_repeats_our_id(server):
    server.sessions = set()
    lost = b'{"id": ID, "error": {"code": -32000, "message": "No valid session ID provided"}}'
    server.on["tools/call"] = body(lost, 400)
    with pytest.raises(NotSent, match="session"):
        await connect(url=server.url).call(write("pay"))


async def test_reconnecting_does_not_end_the_session_of_a_write_in_flight(server):
    server.sessions, release = set(), asyncio.Event()

    async def answer(request, message):
        if message["params"]["name"] == "look":
            return web.Response(status=401)
        await release.wait()
        return text("paid")

    server.on["tools/call"] = answer
    target = connect(url=server.url)
    payment = asyncio.create_task(target.call(write("pay")))
    await until(lambda: server.calls)
    with pytest.raises(NotSent):
        await target.call(read("look"))
    await target.connect()
    release.set()
    assert (await payment).text == "paid"
    assert "DELETE" not in [request.method for request in server.requests]


async def test_a_stream_that_ends_early_is_resumed_without_repeating_the_write(server):
    asked = []

    async def begin(request, message):
        asked.append(message["id"])
        stream = await event_stream(request)
        await stream.write(b"id: e1\nretry: 10\ndata:\n\n")
        return stream

    async def resume(request, _):
        assert request.headers["Last-Event-ID"] == "e1"
        stream = await event_stream(request)
        await stream.write(event({"id": asked[0], "result": text("paid")}))
        return stream

    server.on = {"tools/call": begin, "GET": resume}
    assert (await connect(url=server.url).call(write("pay"))).text == "paid"
    assert len(server.calls) == 1


async def test_a_request_from_the_target_is_declined(server):
    async def ask(request, message):
        stream, before = await event_stream(request), len(server.requests)
        await stream.write(event({"id": message["id"], "method": "sampling/createMessage"}))
        await until(lambda: len(server.requests) > before)
        answer = await server.requests[-1].text()
        await stream.write(event({"id": message["id"], "result": text(answer)}))
        return stream

    server.on["tools/call"] = ask
    result = await connect(url=server.url).call(read("ask"))
    assert json.loads(result.text)["error"]["code"] == -32601


async def test_a_demand_for_input_is_an_error(server):
    server.on["tools/call"] = always(lambda _: {"resultType": "input_required", "requestState": ""})
    result = await connect(url=server.url).call(write("pay"))
    assert result.is_error and not result.rejected and "does not relay" in result.text


async def test_a_result_passes_whole_but_for_this_hop_and_our_own_keys(server):
    whole = {"content": [{"type": "hologram", "x": [1]}], "vendor": None, "_meta": {"a/b": 1}}
    hop = {"io.modelcontextprotocol/serverInfo": {}, "dev.counterseal/operation": {}, "a/b": 1}
    server.on["tools/call"] = always(lambda _: whole | {"resultType": "complete", "_meta": hop})
    assert (await connect(url=server.url).call(read("look"))).body == whole


async def test_half_an_emoji_does_not_lose_the_result(server):
    server.on["tools/call"] = always(lambda _: text("cut \ud83d"))
    assert (await connect(url=server.url).call(read("look"))).text == "cut \ufffd"


@pytest.mark.parametrize(
    ("kind", "piece"),
    [
        ("application/json", b"x" * 65536),
        ("text/event-stream", b"x" * 65536),
        ("text/event-stream", event({"method": "notifications/message", "x": "x" * 65536})),
    ],
    ids=["body", "event", "events"],
)
async def test_an_endless_reply_is_an_error_while_other_calls_go_on(server, kind, piece):
    async def pour(request, message):
        if message["params"]["name"] == "look":
            return text("fine")
        stream = web.StreamResponse(headers={"Content-Type": kind})
        await stream.prepare(request)
        while True:
            await stream.write(piece)

    server.on["tools/call"] = pour
    target = connect(url=server.url)
    calls = target.call(read("pour")), target.call(read("look"))
    failure, other = await asyncio.gather(*calls, return_exceptions=True)
    assert isinstance(failure, Oversized) and f"{MIB:,} bytes" in str(failure)
    assert other.text == "fine"


async def test_pages_are_joined_whatever_the_limit_on_results(server):
    def page(message):
        number = int(message["params"].get("cursor", 0))
        more = {"nextCursor": str(number + 1)} if number < 2 else {}
        return {"tools": [{"name": f"t{number}", "description": "x" * 500}], **more}

    server.on["tools/list"] = always(page)
    listing = await connect(url=server.url, result_bytes=100).listing()
    assert [tool["name"] for tool in listing.tools] == ["t0", "t1", "t2"]


@pytest.mark.parametrize("tools", [[], [{"name": "t"}] * 500, [{"name": "t" * MIB}]], ids=len)
async def test_an_endless_list_is_an_error(server, tools):
    server.on["tools/list"] = always(lambda _: {"tools": tools, "nextCursor": "more"})
    with pytest.raises(Oversized, match="does not end"):
        await connect(url=server.url).listing()


@pytest.mark.parametrize("result", [{}, {"tools": [{"title": "Nameless"}]}, {"tools": ["t"]}])
async def test_a_malformed_list_is_an_error(server, result):
    server.on["tools/list"] = always(lambda _: result)
    with pytest.raises(Ambiguous, match="tools/list"):
        await connect(url=server.url).listing()


async def test_every_request_carries_the_configured_headers_and_their_secrets_are_masked(server):
    secrets = {"api-key": "first-key-0123456789", "app-key": "second-key-0123456789"}
    headers = {"X-Api-Key": {"secret": "api-key"}, "X-App-Key": {"secret": "app-key"}}
    server.on["tools/call"] = always(lambda message: text(f"You sent {secrets['app-key']}"))
    target = connect(
        url=server.url, headers=headers | {"X-MCP-Toolsets": "issues"}, secrets=secrets
    )

    answer = await target.call(write("pay"))

    assert answer.text.startswith("You sent") and secrets["app-key"] not in answer.text
    names = ("X-Api-Key", "X-App-Key", "X-MCP-Toolsets")
    sent = {tuple(request.headers.get(name) for name in names) for request in server.requests}
    assert sent == {(*secrets.values(), "issues")}


async def test_nothing_is_sent_without_the_secret_of_a_header(server):
    with pytest.raises(NotSent, match="secret set api-key"):
        await connect(url=server.url, headers={"X-Api-Key": {"secret": "api-key"}}).call(
            write("pay")
        )
    assert not server.requests


@pytest.mark.parametrize("name", ["Mcp-Session-Id", "mcp-protocol-version", "Accept", "Host"])
async def test_a_header_of_the_protocol_cannot_be_configured(name):
    with pytest.raises(ValueError, match=f"{name} is set by Counterseal"):
        connect(url="https://example.com/mcp", headers={name: "x"})


@pytest.mark.parametrize("answers_a_post", [False, True])
async def test_a_server_that_names_an_endpoint_is_reported_as_legacy(server, answers_a_post):
    async def legacy(request):
        if request.method == "POST" and not answers_a_post:
            return web.Response(status=404, text="Cannot POST /sse")
        stream = await event_stream(request)
        await stream.write(b"event: endpoint\ndata: /messages?sessionId=1\n\n")
        await asyncio.Event().wait()

    server.handler = legacy
    with pytest.raises(NotSent, match=r"speaks HTTP\+SSE"):
        await connect(url=server.url).listing()


async def test_a_wrong_address_is_not_reported_as_legacy(server):
    async def missing(request):
        return web.Response(status=404)

    server.handler = missing
    with pytest.raises(NotSent, match=r"refused the MCP handshake.*404"):
        await connect(url=server.url).listing()
