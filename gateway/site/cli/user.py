import click

from gateway.identity import people
from gateway.identity.models import ROLES, Membership, User
from gateway.oauth import mail_address
from gateway.operations.checks import revalidation
from gateway.operations.control.administration import HOST
from gateway.site import storage

from ._shared import open_workspace, read_secret, warn, workspace_option

roles_option = click.option("--role", "roles", multiple=True, type=click.Choice(ROLES))
groups_option = click.option("--group", "groups", multiple=True, metavar="NAME")


@click.group("user")
def command() -> None:
    """People and their roles."""


@command.command()
@click.argument("name")
@roles_option
@groups_option
@click.option("--email", default="")
@workspace_option
@click.option("--password-stdin", is_flag=True, help="Read the password from standard input.")
def add(
    name: str,
    roles: tuple[str, ...],
    groups: tuple[str, ...],
    email: str,
    workspace: str,
    password_stdin: bool,
) -> None:
    """Add a person to a workspace, which is created if it is new."""
    storage.prepare()
    known = User.objects.filter(username__iexact=name).exists()
    if not (known or password_stdin):
        raise click.UsageError("Give --password-stdin, and the password on standard input.")
    password = None if known else read_secret("Password")
    people.add(
        workspace, name, password=password, roles=roles, groups=groups, email=email, actor=HOST
    )
    if known:
        warn(f"{name} already had an account, and keeps its password and e-mail address.")
    if not roles:
        warn(f"{name} has no role, and so no access.")
    click.echo(f"Added {name} to the workspace {workspace}.")


@command.command("set")
@click.argument("name")
@roles_option
@groups_option
@click.option("--email", help="Where their mail goes. Empty for none.")
@workspace_option
def set_(
    name: str,
    roles: tuple[str, ...],
    groups: tuple[str, ...],
    workspace: str,
    email: str | None = None,
) -> None:
    """Replace a person's roles and groups with exactly those given.

    With --email and no --role, their roles stay, and so do their groups unless any is given.
    """
    member = people.find(open_workspace(workspace), name)
    if email is not None:
        mail_address.change(member.user, email, actor=HOST)
        if not roles:
            roles, groups = member.roles, groups or member.groups
    member = people.assign(workspace, member.user, roles=roles, groups=groups, actor=HOST)
    for stopped in revalidation.stop_all_void(workspace):
        warn(f"the waiting operation {stopped.id} could no longer run, and was stopped.")
    click.echo(_line(member))


@command.command("list")
@workspace_option
def list_(workspace: str) -> None:
    """Show the people of a workspace."""
    members = Membership.objects.filter(workspace=open_workspace(workspace))
    for member in members.select_related("user").order_by("user__username"):
        click.echo(_line(member))


def _line(member: Membership) -> str:
    roles, groups = ",".join(member.roles) or "-", ",".join(member.groups) or "-"
    revoked = "\trevoked" if member.revoked_at else ""
    return f"{member.user.username}\t{member.user_id}\troles: {roles}\tgroups: {groups}{revoked}"
