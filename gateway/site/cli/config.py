from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from gateway.catalog import rulebook
from gateway.config import loading
from gateway.operations.control import administration
from gateway.operations.setup import config_warnings, configuration, pack_changes

from ._shared import open_workspace, warn, workspace_option

file_argument = click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))


@click.group("config")
def command() -> None:
    """Targets, contracts, grants, rules and budgets."""


@command.command()
@file_argument
@workspace_option
def check(file: Path, workspace: str) -> None:
    """Validate a file. Nothing is changed, and no target is started or called."""
    with reported():
        parsed = loading.read(file)
        configuration.check(open_workspace(workspace), parsed, actor=administration.HOST)
    changed = pack_changes.since(rulebook.current(workspace).document, parsed)
    for problem in changed + config_warnings.about(workspace, parsed, connect=False):
        warn(problem)
    click.echo(f"{file} is valid.")


@command.command()
@file_argument
@workspace_option
def apply(file: Path, workspace: str) -> None:
    """Apply a file, whole or not at all, as a new policy version."""
    with reported():
        parsed = loading.read(file)
        changed = pack_changes.since(rulebook.current(open_workspace(workspace)).document, parsed)
        version = configuration.apply(workspace, parsed, actor=administration.HOST)
    for problem in changed + config_warnings.about(workspace, parsed, connect=True):
        warn(problem)
    click.echo(f"Applied as policy version {version}.")


@command.command()
@workspace_option
def export(workspace: str) -> None:
    """Print the configuration in force, with its comments."""
    click.echo(configuration.source(open_workspace(workspace)).encode(), nl=False)


@contextmanager
def reported() -> Iterator[None]:
    try:
        yield
    except loading.Invalid as error:
        raise SystemExit(str(error)) from None
