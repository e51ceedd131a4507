"""The Python SDK's OAuth client. See test_sdk_clients.py for what it reads and prints."""

import asyncio
import json
import sys
from urllib.parse import parse_qsl, urlsplit

import httpx2
from mcp import Client
from mcp.client.auth import OAuthClientProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import AuthorizationCodeResult, OAuthClientMetadata


def say(**message):
    print(json.dumps(message), flush=True)


class Storage:
    tokens = client = None

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.client

    async def set_client_info(self, client):
        self.client = client


async def open_browser(url):
    say(authorize=url)


async def callback():
    arrived = await asyncio.to_thread(sys.stdin.readline)
    return AuthorizationCodeResult(**dict(parse_qsl(urlsplit(arrived.strip()).query)))


async def main(url, redirect, calls, document=None):
    storage = Storage()
    metadata = OAuthClientMetadata(client_name="SDK client", redirect_uris=[redirect])
    auth = OAuthClientProvider(url, metadata, storage, open_browser, callback, document)
    async with (
        httpx2.AsyncClient(auth=auth, timeout=120, trust_env=False) as http,
        Client(streamable_http_client(url, http_client=http)) as client,
    ):
        for call in calls:
            if call == "expire":
                auth.context.token_expiry_time = 1
                continue
            result = await client.call_tool(call["name"], call["arguments"])
            say(text=result.content[0].text, refresh_token=storage.tokens.refresh_token)


asyncio.run(main(**json.loads(sys.argv[1])))
