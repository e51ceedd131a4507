"""A FastMCP proxy with one kept client and a static token. `python peer.py PORT URL TOKEN`."""

import sys

import uvloop
from fastmcp import Client
from fastmcp.server import create_proxy
from fastmcp.server.auth.providers.jwt import StaticTokenVerifier


async def main(port: str, url: str, token: str) -> None:
    async with Client(url) as client:
        auth = StaticTokenVerifier({token: {"client_id": "bench", "scopes": []}})
        await create_proxy(client, auth=auth).run_http_async(
            host="127.0.0.1",
            port=int(port),
            stateless_http=True,
            json_response=True,
            show_banner=False,
            log_level="warning",
            uvicorn_config={"timeout_keep_alive": 600},
        )


uvloop.run(main(*sys.argv[1:]))
