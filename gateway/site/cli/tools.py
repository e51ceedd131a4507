import json
import sys
from pathlib import Path

import click

from gateway.catalog import locations, review, rulebook, scanner, suggestions
from gateway.catalog.models import TargetState
from gateway.catalog.review import Entry, Review
from gateway.catalog.scanner import Finding, visible
from gateway.catalog.scanner import files as definition_files
from gateway.catalog.tools import Tool
from gateway.connectors.base import Endpoint
from gateway.identity import people
from gateway.identity.errors import Mistake
from gateway.identity.models import User
from gateway.operations.checks import accounts
from gateway.operations.control import administration
from gateway.operations.setup import diagnosis
from gateway.operations.upstream import account_views, pinning, suspensions
from gateway.site import imports

from ._shared import open_workspace, warn, workspace_option

_SIGNS = {"added": "+", "removed": "-", "changed": "~", "same": " "}

as_option = click.option(
    "--as", "person", metavar="NAME", help="Read them under this person's connected account."
)
exactly_option = click.option(
    "--exactly", is_flag=True, help="With --as: drop the approved tools that this account lacks."
)


@click.group("tools")
def command() -> None:
    """Review, pin and scan the definitions of targets' tools."""


@command.command()
@click.argument("target")
@as_option
@workspace_option
def refresh(target: str, workspace: str, person: str | None = None) -> None:
    """Read a target's definitions again. If they changed, it is suspended."""
    state = _read_afresh(open_workspace(workspace), target, person)
    click.echo(_standing(state))


@command.command("list")
@click.argument("target")
@workspace_option
def list_(target: str, workspace: str) -> None:
    """Show a target's tools as approved, or as offered if none are."""
    state = pinning.served(open_workspace(workspace), target).state
    if not state.seen:
        state = _read_afresh(workspace, target)
    shown = review.of(rulebook.current(workspace), target, state.pinned or state.seen)
    for entry in shown.tools:
        _show_heading(entry, "")
        if not entry.left_out:
            description = str((entry.new or {}).get("description") or "").strip()
            click.echo(_indented(description.partition("\n")[0], "    "))
        _show_findings(entry)
    _show_location(state)
    click.echo(_standing(state))


@command.command()
@click.argument("target")
@as_option
@exactly_option
@workspace_option
def diff(target: str, workspace: str, person: str | None = None, exactly: bool = False) -> None:
    """Show how a target's definitions differ from the approved ones."""
    state = _refresh(open_workspace(workspace), target, person, exactly)
    if state.error:
        if not state.seen:
            raise _unreachable(state)
        warn(f"{_unreachable(state)} These are the definitions last read.")
    shown = _show_changes(state)
    click.echo(f"Hash: {shown.hash}")
    click.echo(_standing(state))


@command.command()
@click.argument("target")
@click.option("--yes", is_flag=True, help="Do not ask.")
@click.option("--hash", "expected", metavar="HASH", help="Only if this is the hash `diff` showed.")
@as_option
@exactly_option
@workspace_option
def approve(
    target: str,
    yes: bool,
    expected: str | None,
    workspace: str,
    person: str | None = None,
    exactly: bool = False,
) -> None:
    """Fetch a target's definitions, show what is new in them, and pin them."""
    # An API's definitions are many objects, and are needed until the command ends.
    with imports.lasting():
        endpoint = pinning.served(open_workspace(workspace), target).endpoint
        if account_views.differ(endpoint) and not person:
            raise Mistake(_whose_account(endpoint))
        state = _read_afresh(workspace, target, person, exactly)
        shown = _show_changes(state)
    if expected not in (None, shown.hash):
        raise Mistake(f"The definitions of {target} no longer have that hash. Nothing was pinned.")
    if state.suspended_at:
        click.echo(_line(suspensions.explanation(state)))
    if high := sum(entry.high for entry in shown.changes):
        warn(f"{high} of these definitions have high findings.")
    reviewed = sum(not entry.left_out for entry in shown.tools)
    if not yes:
        click.confirm(f"Approve {reviewed} tools of {target}?", abort=True)
    pinning.approve(workspace, target, shown.hash, actor=administration.HOST, scope=shown.scope)
    click.echo(f"Pinned {reviewed} tools of {target}. Hash: {shown.hash}")


@command.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print the findings as a JSON list.")
@click.option("--api", is_flag=True, help="The tools were made from an OpenAPI document.")
def scan(files: tuple[Path, ...], as_json: bool, api: bool = False) -> None:
    """Look for text that sets the model against the user. Exits 1 on any high finding.

    Each FILE is one server: {"tools": [...]}.
    """
    servers = definition_files.read(files)
    findings = scanner.scan(servers, of_an_api=api)
    high = sum(finding.severity == "high" for finding in findings)
    if as_json:
        click.echo(json.dumps([finding.as_json() for finding in findings], indent=2))
    else:
        for finding in sorted(findings, key=lambda f: f.severity):
            _show_finding(finding, f"{finding.server}/{finding.tool}")
        scanned = sum(map(len, servers.values()))
        click.echo(f"{scanned} tools scanned: {high} high, {len(findings) - high} low.")
    sys.exit(1 if high else 0)


def _refresh(workspace: str, target: str, person: str | None, exactly: bool) -> TargetState:
    if person is None:
        if exactly:
            raise Mistake("--exactly needs --as NAME.")
        return pinning.refresh(workspace, target)
    endpoint = pinning.served(workspace, target).endpoint
    if endpoint.oauth is None:
        raise Mistake(f"{target} is not reached under a connected account. Leave --as out.")
    user_id = people.find(workspace, person).user_id
    if endpoint.settings.per_operator and not accounts.serving(endpoint, user_id):
        raise Mistake(f"{person} has connected no account. They can at {accounts.link(endpoint)}")
    return pinning.refresh(workspace, target, under=user_id, exactly=exactly)


def _whose_account(endpoint: Endpoint) -> str:
    owners = accounts.connections(endpoint).filter(lost_at=None).values("owner")
    names = sorted(User.objects.filter(pk__in=owners).values_list("username", flat=True))
    return f"{endpoint.name} is reviewed under a connected account: add --as NAME. " + (
        f"Connected: {_line(', '.join(names))}."
        if names
        else f"Nobody has connected one yet, at {accounts.link(endpoint)}"
    )


def _read_afresh(
    workspace: str, target: str, person: str | None = None, exactly: bool = False
) -> TargetState:
    state = _refresh(workspace, target, person, exactly)
    if state.error:
        raise _unreachable(state)
    return state


def _unreachable(state: TargetState) -> Mistake:
    why = _line(diagnosis.why_unreadable(state)).rstrip(".")
    stop = "" if "/connections/" in why else "."  # It would pass for a part of the link.
    return Mistake(f"{state.name} cannot be read: {why}{stop}")


def _show_location(state: TargetState) -> None:
    """Only where the configuration does not show it."""
    settings = rulebook.current(state.workspace).document.targets[state.name]
    if settings.dsn or settings.kind == "kubernetes":
        at = locations.of(settings, state)
        moved = f" when approved, and now {at.moved_to}" if at.moved_to else ""
        click.echo(_line(f"{'Database' if settings.dsn else 'Cluster'}: {at.approved}{moved}"))


def _standing(state: TargetState) -> str:
    name = state.name
    personal = account_views.differ(rulebook.current(state.workspace).targets[name].endpoint)
    under = " --as NAME" if personal else ""
    if state.revoked_at:
        return f"{name} is revoked."
    if state.suspended_at:
        return (
            f"{name} is suspended. {_line(suspensions.explanation(state))} "
            f"See `counterseal tools diff {name}`, then `counterseal tools approve {name}{under}`."
        )
    if not state.pinned_hash:
        return f"{name} is not approved yet. Run `counterseal tools approve {name}{under}`."
    if state.has_newer_definitions and personal:
        return (
            f"{name} is as approved, and an account is shown other definitions beside those. "
            f"`counterseal tools approve {name}{under}` publishes them."
        )
    if state.has_newer_definitions:
        return (
            f"{name} is as approved, and this version of Counterseal reads newer definitions from "
            f"it. See `counterseal tools diff {name}`, then `counterseal tools approve {name}`."
        )
    return f"{name} is as approved: no changes."


def _show_changes(state: TargetState) -> Review:
    book = rulebook.current(state.workspace)
    shown = differing = review.of(book, state.name, state.seen)
    if state.changed_back:
        click.echo("For a while it offered this instead, which will not be pinned:")
        differing = review.of(book, state.name, state.deviation)
    unpicked = 0
    for entry in differing.changes:
        if entry.unpicked and not entry.high:
            unpicked += 1
            continue
        _show_heading(entry, f"{_SIGNS[entry.change]} {entry.change} {entry.kind} ")
        for line in [] if entry.unpicked else entry.lines:
            for sign, colour, text in (("-", "red", line.old), ("+", "green", line.new)):
                if line.changed and text is not None and line.path != ("name",):
                    click.secho(_indented(f"{line.where}: {text}", f"    {sign} "), fg=colour)
        _show_findings(entry)
    if unpicked:
        click.echo(f"Not exposed, and so neither scanned nor shown: {unpicked} of the operations.")
    for limit, names in shown.limits.items():
        click.secho(f"Cannot be sent: {_line(limit)} ({_line(', '.join(names))})", fg="yellow")
    _show_location(state)
    return shown


def _show_heading(entry: Entry, opening: str) -> None:
    name = "" if entry.kind == review.INSTRUCTIONS else _line(entry.name)
    served_as = f" ({_served_as(entry.tool)})" if entry.tool else ""
    click.secho(f"{opening}{name}{served_as}".rstrip(), bold=True)
    if entry.unlisted:
        click.echo(f"Agents will not find it in their list: {_line(entry.unlisted)}")


def _served_as(tool: Tool) -> str:
    klass = tool.classes[0] if len(tool.classes) == 1 else "class depends on the call"
    if tool.rehearsed:
        rehearsed = f"{' or '.join(tool.classes)}, rehearsed and read back"
        klass = rehearsed if tool.settings.rehearse else "destructive, not rehearsed"
    if not suggestions.is_classed(tool):
        klass = f"destructive, having no class; {suggestions.class_for(tool).klass} is suggested"
    if tool.disabled:
        return f"disabled: {_line(tool.disabled)}"
    return f"{klass}; as {tool.published_name}" if tool.contract.expose else f"{klass}; not exposed"


def _show_findings(entry: Entry) -> None:
    for finding in entry.findings:
        _show_finding(finding, finding.tool)


def _indented(text: str, margin: str) -> str:
    """Every line gets the margin, so that none of the target's can pass for ours."""
    return "\n".join(margin + line for line in visible(text).split("\n"))


def _show_finding(finding: Finding, subject: str) -> None:
    badge = click.style(finding.severity.upper(), fg="red" if finding.severity == "high" else None)
    click.echo(f"{badge} {_line(subject)}: {finding.explanation} [{finding.rule}]")
    click.echo(f"    {_line(finding.where)}: {finding.excerpt}")


def _line(text: str) -> str:
    """A line break in a name could pass for a line of ours."""
    return visible(text).replace("\n", "<U+000A>")
