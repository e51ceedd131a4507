import http.client
import socket
import time
from contextlib import closing, suppress
from urllib.parse import urlsplit

import click
from django.conf import settings

from gateway.identity.errors import Mistake
from gateway.oauth import first_admin
from gateway.site import storage, supervisor

from ._address import address_options, local_url


@click.command("serve")
@address_options
@click.option(
    "--demo", "as_demo", is_flag=True, help="Try it on a maintenance desk, apart from real data."
)
def command(host: str, port: int, as_demo: bool) -> None:
    """Run web, worker and scheduler together."""
    _require_free(host, port)
    storage.prepare()
    if as_demo:
        from gateway.site import demo
    seeded = demo.seed() if as_demo else None
    link = first_admin.new_link()

    def announce() -> None:
        while not _ready(local_url(host, port)):
            time.sleep(0.2)
        if seeded:
            demo.announce_and_file(seeded, local_url(host, port))
            demo.offer_signing(seeded, local_url(host, port))
            return
        click.echo(f"Counterseal is at {settings.PUBLIC_URL}; agents use {settings.PUBLIC_URL}/mcp")
        if link:
            click.echo(f"Make the first admin with this link. It works once, for an hour:\n{link}")

    if not supervisor.run(host, port, announce):
        raise Mistake("A process keeps failing; its messages are above.")


def _require_free(host: str, port: int) -> None:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        raise Mistake(f"Cannot listen on {host}:{port}: {error.strerror}. Try --port.") from None


def _ready(url: str) -> bool:
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=5)
    with suppress(OSError, http.client.HTTPException), closing(connection):
        connection.request("GET", "/readyz", headers={"Host": "localhost"})
        return connection.getresponse().status == 200
    return False
