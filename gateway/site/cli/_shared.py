"""What subcommands have in common."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import click
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from gateway.config import text
from gateway.identity.errors import Mistake
from gateway.identity.models import Workspace
from gateway.site import snapshots, storage

F = TypeVar("F", bound=Callable[..., Any])


def workspace_option(function: F) -> F:
    option = click.option("--workspace", default="default", show_default=True, metavar="NAME")
    return option(function)


def open_workspace(name: str) -> str:
    """Make the database ready, and insist that the workspace exists."""
    storage.prepare()
    return _existing(name)


@contextmanager
def reading_workspace(name: str) -> Iterator[bool]:
    """As `open_workspace`, but a read-only database is taken as it is. Gives whether it is one."""
    if not snapshots.is_read_only():
        open_workspace(name)
        yield False
        return
    with snapshots.opened():
        loader = MigrationLoader(connection)
        if not loader.applied_migrations:
            raise Mistake("The database is read-only, and holds no installation.")
        storage.refuse_a_later_schema(loader)
        _existing(name)
        yield True


def _existing(name: str) -> str:
    if not Workspace.objects.filter(name=name).exists():
        raise Mistake(f"No workspace is named {name!r}. `user add --workspace` creates one.")
    return name


def read_secret(prompt: str) -> str:
    """From standard input, without its last line break; on a terminal, without echo."""
    if sys.stdin.isatty():
        return str(click.prompt(prompt, hide_input=True, err=True))
    try:
        return text.decode(sys.stdin.buffer.read(1024 * 1024)).removesuffix("\n")
    except text.Unreadable as error:
        raise Mistake(f"Standard input: {error.message}.") from None


def warn(message: object) -> None:
    click.echo(f"Warning: {message}", err=True)


def subject_arguments(function: F) -> F:
    kind = click.argument(
        "kind", type=click.Choice(["operator", "agent", "token", "target", "writes"])
    )
    return kind(click.argument("name", default="")(function))
