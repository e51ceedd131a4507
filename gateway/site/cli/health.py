import click

from gateway.identity.errors import Mistake
from gateway.operations.process import heartbeats
from gateway.site import storage


@click.command("health")
@click.argument("role", type=click.Choice(["worker", "scheduler"]))
def command(role: str) -> None:
    """Exit 0 if such a process is alive on this host or in this container."""
    storage.prepare()
    if not heartbeats.alive(role, on_this_host=True):
        seconds = heartbeats.ALIVE_FOR.seconds
        raise Mistake(f"No {role} on this host has reached the database for {seconds} s.")
    click.echo(f"The {role} is alive.")
