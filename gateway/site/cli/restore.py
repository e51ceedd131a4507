import click

from gateway.operations.control import revocation
from gateway.operations.control.administration import HOST

from ._shared import open_workspace, subject_arguments, workspace_option


@click.command("restore")
@subject_arguments
@workspace_option
def command(kind: str, name: str, workspace: str) -> None:
    """Give revoked access back. Operations stay revoked, and so do a person's or agent's tokens."""
    if not revocation.restore(open_workspace(workspace), kind, name, actor=HOST):
        click.echo("That was not revoked.")
    elif kind in ("operator", "agent"):
        click.echo("Restored. Earlier tokens stay revoked: issue new ones, or connect again.")
    else:
        click.echo("Restored.")
