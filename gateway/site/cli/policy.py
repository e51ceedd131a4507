import json
import sys
from pathlib import Path

import click

from approvals.preview.invisible import spelled_out
from gateway.config import loading
from gateway.identity.errors import Mistake
from gateway.operations.control import administration
from gateway.operations.setup import configuration
from gateway.operations.trials import cases, checking, offline, simulation
from gateway.operations.upstream import pinning

from ._shared import open_workspace, workspace_option
from .config import reported

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.group("policy")
def command() -> None:
    """Try a configuration before it is applied."""


@command.command()
@click.argument("file", metavar="CASES", type=FILE)
@click.option("--config", type=FILE, help="Instead of the configuration that CASES names.")
@click.option("--explain", is_flag=True, help="Show each decision rule by rule.")
def test(file: Path, config: Path | None, explain: bool) -> None:
    """Run written cases through the gate. Exits 1 if any fails.

    It needs no database, server or target.
    """
    with reported():
        written = cases.read(file)
        suite = written.suite
        config = config or file.parent / suite.config
        if not config.is_file():
            raise Mistake(f"There is no configuration at {config}. Name it with --config.")
        document = loading.read(config).document
    saved = {target: file.parent / name for target, name in suite.definitions.items()}
    book = offline.rulebook(suite.workspace, document, saved)
    failed = 0
    for line, case in written.cases():
        checked = checking.check(book, case)
        failed += bool(checked.failures)
        if checked.failures or explain:
            _say(f"{file}:{line}: {'FAILED' if checked.failures else 'ok'}: {case.name}")
        for detail in checked.failures + (checked.explanation if explain else []):
            _say(detail, indent=4)
    click.echo(f"{len(suite.cases) - failed} passed, {failed} failed.")
    sys.exit(1 if failed else 0)


@command.command()
@click.argument("file", type=FILE)
@click.option("--days", type=click.IntRange(1, 3650), default=30, show_default=True)
@click.option("--limit", type=click.IntRange(1, 10**7), default=10_000, show_default=True)
@click.option("--exit-code", is_flag=True, help="Exit 1 if FILE changes any decision.")
@workspace_option
def simulate(file: Path, days: int, limit: int, exit_code: bool, workspace: str) -> None:
    """Show which past operations FILE would have decided differently. Nothing is changed."""
    with reported():
        parsed = loading.read(file)
        configuration.check(open_workspace(workspace), parsed, actor=administration.HOST)
    found = simulation.run(workspace, parsed.document, days=days, limit=limit)
    for each in found.differences:
        past = each.operation
        _say(f"{past.id} {past.created_at:%Y-%m-%d %H:%M} {past.target} {past.tool} ({past.agent})")
        _say(f"was: {each.was}", indent=4)
        _say(f"would be: {each.would_be}{' (looser)' if each.looser else ''}", indent=4)
        _say(each.why + " The configuration in force says the same." * each.already, indent=4)
    click.echo(
        f"{len(found.differences)} of {found.replayed} operations of the last {days} days "
        "would have been decided differently."
    )
    if found.skipped:
        click.echo(f"{found.skipped} could not be replayed: erased, or their state was not read.")
    if found.beyond:
        click.echo(f"{found.beyond} older ones were left out; raise --limit.")
    sys.exit(1 if exit_code and not all(each.already for each in found.differences) else 0)


@command.command()
@click.argument("target")
@workspace_option
def definitions(target: str, workspace: str) -> None:
    """Print a target's pinned tools, to keep beside a file of cases."""
    served = pinning.served(open_workspace(workspace), target)
    if not served.state.pinned_hash:
        raise Mistake(f"{target} has no pins yet. Run `counterseal tools approve {target}`.")
    click.echo(json.dumps({"tools": served.pinned.tools}, indent=2))


def _say(text: str, indent: int = 0) -> None:
    click.echo(" " * indent + spelled_out(" ".join(text.split())))
