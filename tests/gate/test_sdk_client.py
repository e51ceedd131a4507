"""The official client, in both protocol eras, with the official filesystem server as target."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.support import programs


@pytest.mark.parametrize(
    ("mode", "path", "version"), [("auto", "/mcp", "2026-07-28"), ("legacy", "/mcp/", "2025-11-25")]
)
@pytest.mark.extended
def test_the_whole_flow_needs_only_ordinary_tools(gateway, tmp_path, mode, path, version):
    file = tmp_path / "leave.md"
    file.write_text("25 days\n")
    server = {"kind": "mcp", "command": [programs.require("mcp-server-filesystem"), str(tmp_path)]}
    grant = {"to": "group:staff", "target": "files", "classes": ["read", "write"]}
    gateway.install(
        {
            "targets": {"files": {**server, "pack": "filesystem"}},
            "grants": [{**grant, "resources": [f"{tmp_path}/*"]}],
        }
    )
    headers = {"Authorization": f"Bearer {gateway.token()}"}
    write = {"path": str(file), "content": "30 days\n"}

    async def flow():
        async with (
            httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False) as http,
            Client(
                streamable_http_client(gateway.url + path, http_client=http), mode=mode
            ) as client,
        ):
            assert client.protocol_version == version
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert "counterseal_key" in tools["files_write_file"].input_schema["properties"]
            assert "counterseal_key" not in tools["files_read_text_file"].input_schema["properties"]
            assert tools["files_write_file"].output_schema

            read = await client.call_tool("files_read_text_file", {"path": str(file)})
            assert read.structured_content == {"content": "25 days\n"}

            held = await client.call_tool("files_write_file", write)
            pending = json.loads(held.content[0].text)
            assert (held.is_error, pending["status"]) == (True, "pending")
            assert file.read_text() == "25 days\n"

            gateway.approve(pending["operation_id"])
            asked = {"operation_id": pending["operation_id"], "wait_seconds": 9999}
            done = (await client.call_tool("get_operation", asked)).structured_content
            assert done["status"] == "verified"
            assert done["observed"] == {"exists": True, "content": "30 days\n"}

            # The approved call is not held again, and its answer fits the tool's output schema.
            again = await client.call_tool("files_write_file", write)
            assert not again.is_error
            assert json.loads(again.content[-1].text)["replayed"] is True

    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, flow()).result()
    assert file.read_text() == "30 days\n"
