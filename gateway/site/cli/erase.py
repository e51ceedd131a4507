import click
from django.db import connection

from approvals import ids
from approvals.models import Operation
from gateway.identity import people
from gateway.oauth import forgetting
from gateway.operations.control import retention
from gateway.operations.control.administration import HOST

from ._shared import open_workspace, workspace_option

yes_option = click.option("--yes", is_flag=True, help="Do not ask first.")


@click.group("erase")
def command() -> None:
    """Erase arguments, previews, results and comments for good. The audit still verifies."""


@command.command("operation")
@click.argument("operation_id", metavar="ID")
@yes_option
@workspace_option
def operation(operation_id: str, yes: bool, workspace: str) -> None:
    """Erase one operation's content."""
    found = Operation.objects.filter(workspace=open_workspace(workspace))
    if not (ids.is_operation(operation_id) and found.filter(pk=operation_id).exists()):
        raise click.ClickException(f"There is no operation {operation_id!r} in {workspace}.")
    _erase(workspace, [operation_id], "operation", yes)


@command.command("resource")
@click.argument("name")
@yes_option
@workspace_option
def resource(name: str, yes: bool, workspace: str) -> None:
    """Erase the content of every operation on a resource, such as a customer's address."""
    if not (found := retention.on_resource(open_workspace(workspace), name)):
        raise click.ClickException("No operation names exactly that resource.")
    _erase(workspace, found, "resource", yes)


@command.command("person")
@click.argument("name")
@yes_option
@workspace_option
def person(name: str, yes: bool, workspace: str) -> None:
    """Revoke a person, and erase their operations' content, their comments and their account."""
    member = people.find(open_workspace(workspace), name)
    own = forgetting.operations_of(member)
    retention.require_ended(own)
    if not yes:
        click.confirm(f"Erase {name} and {len(own)} operation(s) of theirs for good?", abort=True)
    erased, everywhere = forgetting.forget(member, actor=HOST)
    _finish(erased)
    click.echo(
        f"Erased the account. The audit knows it only as {member.user_id}."
        if everywhere
        else "The account stays until it is erased in its other workspaces too."
    )


def _erase(workspace: str, operation_ids: list[str], what: str, yes: bool) -> None:
    retention.require_ended(operation_ids)
    if not yes:
        click.confirm(f"Erase the content of {len(operation_ids)} operation(s)?", abort=True)
    _finish(retention.erase(workspace, operation_ids, actor=HOST, what=what))


def _finish(erased: int) -> None:
    if connection.vendor == "sqlite":
        # The write-ahead log still holds the pages as they were.
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    click.echo(f"Erased the content of {erased} operation(s).")
