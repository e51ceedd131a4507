import click

from gateway.operations.control.administration import HOST
from gateway.operations.setup import secrets
from gateway.vault.models import Secret

from ._shared import open_workspace, read_secret, warn, workspace_option


@click.group("secret")
def command() -> None:
    """Credentials for targets. They are stored encrypted, and never shown again."""


@command.command("set")
@click.argument("name")
@workspace_option
def set_(name: str, workspace: str) -> None:
    """Read the value from standard input."""
    secrets.store(open_workspace(workspace), name, value := read_secret("Value"), actor=HOST)
    if warning := secrets.warning(value):
        warn(warning)
    click.echo(f"The secret {name} is set.")


@command.command()
@click.argument("name")
@workspace_option
def delete(name: str, workspace: str) -> None:
    """Forget a secret."""
    secrets.delete(open_workspace(workspace), name, actor=HOST)
    click.echo(f"The secret {name} is deleted.")


@command.command("list")
@workspace_option
def list_(workspace: str) -> None:
    """Show the names, and when each was set."""
    for secret in Secret.objects.filter(workspace=open_workspace(workspace)).order_by("name"):
        click.echo(f"{secret.name}\t{secret.updated_at:%Y-%m-%d %H:%M} UTC")
