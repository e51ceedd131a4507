"""The command line, and how the bridge signs in."""

import argparse
import os
import sys
from contextlib import suppress
from pathlib import Path

import anyio
import httpx2
from mcp.client.oauth import BrowserAuth, FileOAuthStore, OAuthError, UserAuth

from .. import _connection
from .._connection import TOKEN_VARIABLE
from .relay import Relay

NAME = "counterseal-connect"


def main() -> None:
    parser = _parser()
    options = parser.parse_args()
    try:
        url = _connection.endpoint(options.url, allow_http=options.allow_http)
        # An empty one is a mistake. Signing in instead would act as another agent.
        bearer = _connection.authorization(None) if TOKEN_VARIABLE in os.environ else {}
    except ValueError as error:
        parser.error(str(error))
    try:
        with suppress(KeyboardInterrupt):
            anyio.run(_run, options, url, bearer)
    except OAuthError as error:
        sys.exit(f"{NAME}: {error}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=NAME,
        description="Connects an MCP client that speaks only stdio to a Counterseal gateway.",
        epilog=f"It uses the token in {TOKEN_VARIABLE}. Without one, it signs in with the browser.",
    )
    parser.add_argument("url", metavar="URL", help="such as https://approvals.example.com/mcp")
    parser.add_argument(
        "--held",
        choices=("error", "result"),
        default="error",
        help="how a call that waits for approval is returned (default: error)",
    )
    parser.add_argument(
        "--allow-http", action="store_true", help="send the token to another host without TLS"
    )
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--sign-in", action="store_true", help="sign in now, and exit")
    instead.add_argument("--sign-out", action="store_true", help="revoke the sign-in, and exit")
    return parser


async def _run(options: argparse.Namespace, url: httpx2.URL, bearer: dict[str, str]) -> None:
    if options.sign_in:
        await _oauth(url).authorize()
        print(f"Signed in to {url}.")
    elif options.sign_out:
        await _sign_out(_oauth(url))
    else:
        async with httpx2.AsyncClient(
            auth=None if bearer else _oauth(url),
            headers={**_connection.HEADERS, **bearer, "Counterseal-Held": options.held},
            # The client has its own timeouts, and cancels a request that it gives up.
            timeout=httpx2.Timeout(None, connect=_connection.CONNECT_SECONDS),
            **_connection.http_options(url),
        ) as http:
            await Relay(http, url).serve()


async def _sign_out(auth: UserAuth) -> None:
    if await auth.get_tokens() is None:
        print("You were not signed in.")
    elif await auth.delete_tokens():
        print("Signed out.")
    else:
        sys.exit(f"{NAME}: The sign-in is deleted here, but not revoked. End it under My agents.")


def _oauth(url: httpx2.URL) -> UserAuth:
    state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
    # The store makes its folder and file for the owner alone. A key beside it would add nothing.
    store = FileOAuthStore(state / NAME, encryption_key=None)
    return BrowserAuth(NAME, store=store).for_server(str(url))
