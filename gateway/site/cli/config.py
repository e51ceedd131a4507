import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from gateway.catalog import rulebook
from gateway.config import loading
from gateway.config.importing import client_files
from gateway.oauth import resource
from gateway.operations.control import administration
from gateway.operations.setup import config_warnings, configuration, importing, pack_changes

from . import _import_report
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


def _grantees(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...]:
    if not all(re.fullmatch(r"(user|group):\S(.*\S)?", each) for each in given):
        raise click.BadParameter("write user:NAME or group:NAME")
    return given


def _answers(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in each for each in given):
        raise click.BadParameter("write ID=VALUE")
    return dict(each.split("=", 1) for each in given)


@command.command("import")
@file_argument
@click.option(
    "--grant",
    "grant_to",
    multiple=True,
    callback=_grantees,
    metavar="user:NAME|group:NAME",
    help="Also let them ask for everything on the imported targets.",
)
@click.option(
    "--project",
    type=click.Path(file_okay=False),
    help="The folder that is open in the client. Of ~/.claude.json, only this project is read.",
)
@click.option(
    "--input",
    "answers",
    multiple=True,
    callback=_answers,
    metavar="ID=VALUE",
    help="The value of one of VS Code's inputs.",
)
@click.option("--no-packs", is_flag=True, help="Keep every server as it is, with no pack.")
@workspace_option
def import_(
    file: Path,
    grant_to: tuple[str, ...],
    project: str | None,
    answers: dict[str, str],
    no_packs: bool,
    workspace: str,
) -> None:
    """Print the configuration in force with an MCP client's servers added as targets.

    FILE is that of Claude Desktop, Claude Code, Cursor or VS Code. Its secrets go into the vault.
    Nothing is applied, and no server is started or called.
    """
    url = resource.canonical()
    with reported():
        found = client_files.read(file, Path(os.path.abspath(project)) if project else None)
        open_workspace(workspace)
        imported = importing.run(
            workspace, found, url, answers=answers, grant_to=grant_to, packs=not no_packs
        )
    click.echo(imported.source.encode(), nl=False)
    for line in _import_report.lines(imported, found.client, workspace, url):
        click.echo(line, err=True)


@contextmanager
def reported() -> Iterator[None]:
    try:
        yield
    except loading.Invalid as error:
        raise SystemExit(str(error)) from None
