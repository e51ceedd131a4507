from datetime import timedelta

import click

from gateway.config.fields import CLASSES, parse_duration
from gateway.identity import people, tokens
from gateway.operations.control.administration import HOST

from ._shared import open_workspace, warn, workspace_option


@click.group("token")
def command() -> None:
    """Static tokens for agents."""


@command.command()
@click.option("--operator", required=True, metavar="NAME", help="On whose behalf the agent acts.")
@click.option("--agent", required=True, metavar="NAME")
@click.option("--class", "classes", multiple=True, type=click.Choice(CLASSES))
@click.option("--name", default="", help="For `revoke token`.  [default: OPERATOR-AGENT]")
@click.option("--expires", default="30d", show_default=True, type=parse_duration, metavar="TIME")
@workspace_option
def issue(
    operator: str,
    agent: str,
    classes: tuple[str, ...],
    name: str,
    expires: timedelta,
    workspace: str,
) -> None:
    """Print a new token. Only its hash is kept."""
    member = people.find(open_workspace(workspace), operator)
    _, text = tokens.issue(
        member, agent, classes=classes or ["read"], name=name, lifetime=expires, actor=HOST
    )
    if not classes:
        click.echo("This token can only read. Give --class for each class it may use.", err=True)
    if "destructive" in classes and "write" not in classes:
        warn("destructive calls also need --class write.")
    if "operator" not in member.roles:
        warn(f"{operator} lacks the operator role; until they have it, the token can do nothing.")
    click.echo(text)


@command.command("list")
@workspace_option
def list_(workspace: str) -> None:
    """Show the tokens that are in force."""
    for token in tokens.in_force(open_workspace(workspace)).order_by("created_at"):
        who = f"{token.membership.user.username} through {token.agent.name}"
        expiry = f"expires {token.expires_at:%Y-%m-%d}" if token.expires_at else token.kind
        click.echo("\t".join([token.id, token.name, who, ",".join(token.classes), expiry]))
