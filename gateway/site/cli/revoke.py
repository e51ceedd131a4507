import click

from gateway.operations.control import revocation
from gateway.operations.control.administration import HOST

from ._shared import open_workspace, subject_arguments, workspace_option


@click.command("revoke")
@subject_arguments
@click.option("--dry-run", is_flag=True, help="Only say what would be stopped.")
@workspace_option
def command(kind: str, name: str, dry_run: bool, workspace: str) -> None:
    """End access from the next call on, in every process. `revoke writes` pauses all writes."""
    if dry_run:
        effect = revocation.preview(open_workspace(workspace), kind, name)
    else:
        effect = revocation.revoke(open_workspace(workspace), kind, name, actor=HOST)
    verb = "Would stop" if dry_run else "Stopped"
    if effect.changed:
        click.echo(f"{verb} {len(effect.tokens)} token(s) and {len(effect.stopped)} operation(s).")
    else:
        click.echo("That was revoked already.")
    if effect.votes:
        click.echo(f"{verb} counting {effect.votes} approval(s).")
    for heading, operations in ((verb, effect.stopped), ("Already sent", effect.already_sent)):
        for each in operations:
            click.echo(f"{heading}: {each.id} {each.target} {each.tool!a} ({each.status})")
