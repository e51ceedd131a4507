"""What subcommands have in common."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from gateway.identity.errors import Mistake
from gateway.identity.models import Workspace
from gateway.site import storage

F = TypeVar("F", bound=Callable[..., Any])


def workspace_option(function: F) -> F:
    option = click.option("--workspace", default="default", show_default=True, metavar="NAME")
    return option(function)


def open_workspace(name: str) -> str:
    """Make the database ready, and insist that the workspace exists."""
    storage.prepare()
    if not Workspace.objects.filter(name=name).exists():
        raise Mistake(f"No workspace is named {name!r}. `user add --workspace` creates one.")
    return name
