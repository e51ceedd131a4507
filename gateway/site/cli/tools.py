import json
import sys
from pathlib import Path

import click

from gateway.catalog import scanner
from gateway.catalog.scanner import Finding, visible
from gateway.catalog.scanner import files as definition_files


@click.group("tools")
def command() -> None:
    """Review, pin and scan the definitions of targets' tools."""


@command.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print the findings as a JSON list.")
def scan(files: tuple[Path, ...], as_json: bool) -> None:
    """Look for text that sets the model against the user. Exits 1 on any high finding.

    Each FILE is one server: {"tools": [...]}.
    """
    servers = definition_files.read(files)
    findings = scanner.scan(servers)
    high = sum(finding.severity == "high" for finding in findings)
    if as_json:
        click.echo(json.dumps([finding.as_json() for finding in findings], indent=2))
    else:
        for finding in sorted(findings, key=lambda f: f.severity):
            _show_finding(finding, f"{finding.server}/{finding.tool}")
        scanned = sum(map(len, servers.values()))
        click.echo(f"{scanned} tools scanned: {high} high, {len(findings) - high} low.")
    sys.exit(1 if high else 0)


def _show_finding(finding: Finding, subject: str) -> None:
    badge = click.style(finding.severity.upper(), fg="red" if finding.severity == "high" else None)
    click.echo(f"{badge} {_line(subject)}: {finding.explanation} [{finding.rule}]")
    click.echo(f"    {_line(finding.where)}: {finding.excerpt}")


def _line(text: str) -> str:
    """A line break in a name could pass for a line of ours."""
    return visible(text).replace("\n", "<U+000A>")
