import click

from gateway.identity.errors import Mistake
from gateway.oauth import first_admin
from gateway.site import storage


@click.command("setup")
def command() -> None:
    """Print a link that makes the first admin. It works once, for an hour."""
    storage.prepare()
    if (link := first_admin.new_link()) is None:
        raise Mistake("There is an admin already. `counterseal recover` lets one back in.")
    click.echo(link)
