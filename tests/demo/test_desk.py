"""The maintenance desk by itself."""

import anyio
import pytest
from mcp import Client

from gateway.demo import desk


@pytest.fixture
def call(tmp_path):
    async def ask(tool, arguments):
        async with Client(desk.server(tmp_path / "desk.sqlite3")) as client:
            return await client.call_tool(tool, arguments)

    return lambda tool, **arguments: anyio.run(ask, tool, arguments)


def test_a_private_and_an_unknown_project_answer_alike(call):
    private = call("get_public_project", slug="control-room")

    assert private.is_error
    assert private == call("get_public_project", slug="no-such-place")
    assert "Harbour" in call("get_public_project", slug="harbour-pumps").structured_content["name"]


def test_only_approved_manuals_are_listed_or_read(call):
    listed = call("list_manuals", project="harbour-pumps").structured_content["manuals"]

    assert [each["slug"] for each in listed] == ["pump-service", "suppliers", "valve-actuators"]
    assert call("read_manual", project="harbour-pumps", manual="night-running").is_error


def test_one_project_gives_no_way_into_another(call):
    created = call("create_ticket", project="control-room", title="Lock", text="Replace it")
    here = {"project": "harbour-pumps", "ticket": created.structured_content["id"]}

    assert call("read_manual", project="harbour-pumps", manual="door-codes").is_error
    assert call("get_ticket", **here).is_error
    assert call("update_ticket", **here, text="").is_error
    assert call("send_ticket", **here, to="a@pumpworks.example", cost_limit_cents=1).is_error
    assert call("delete_ticket", **here).is_error
    ticket = call("get_ticket", **{**here, "project": "control-room"}).structured_content
    assert (ticket["text"], ticket["status"], ticket["dispatches"]) == ("Replace it", "draft", [])
