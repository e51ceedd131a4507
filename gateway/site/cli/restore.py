import click

from gateway.operations import revocation
from gateway.operations.configuration import HOST

from ._shared import open_workspace, subject_arguments, workspace_option


@click.command("restore")
@subject_arguments
@workspace_option
def command(kind: str, name: str, workspace: str) -> None:
    """Give revoked access back. Operations stay revoked, and so do a person's or agent's tokens."""
    revocation.restore(open_workspace(workspace), kind, name, actor=HOST)
    click.echo("Restored.")
