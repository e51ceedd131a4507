"""An empty `nextCursor` is a cursor, except where a server means "no more" by it."""

import pytest
from aiohttp import web

from gateway.catalog import pins
from gateway.connectors.base import Listing

from .support import connect

pytestmark = pytest.mark.anyio

FIRST, SECOND = [{"name": "first"}], [{"name": "second"}]


async def listing(server, on_empty_cursor):
    async def pages(request, message):
        if "cursor" in message["params"]:
            return on_empty_cursor(message)
        return {"tools": FIRST, "nextCursor": ""}

    server.on["tools/list"] = pages
    return await connect(url=server.url).listing()


def refusal(message, code=-32602):
    error = {"code": code, "message": "Invalid cursor"}
    return web.json_response({"jsonrpc": "2.0", "id": message["id"], "error": error})


async def test_the_page_after_an_empty_cursor_is_read_and_an_old_pin_still_holds(server):
    found = await listing(server, lambda _: {"tools": SECOND})

    assert found.tools == FIRST + SECOND
    assert pins.hashes(found) == {pins.listing_hash(Listing(t)) for t in (FIRST, FIRST + SECOND)}


@pytest.mark.parametrize(
    "answer",
    [
        lambda _: {"tools": FIRST, "nextCursor": ""},
        lambda _: {"tools": [], "nextCursor": ""},
        lambda _: {"tools": None},
        refusal,
        lambda message: refusal(message, -32603),
    ],
    ids=["starts again", "has nothing", "has null", "refuses", "fails"],
)
async def test_a_server_that_ends_its_list_with_an_empty_cursor_is_read_once(server, answer):
    assert (await listing(server, answer)).tools == FIRST
