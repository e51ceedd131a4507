import io
import os
import sys
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

import click
from django.db import connection
from tqdm import tqdm

from audit import (
    approver_keys,
    checkpoints,
    export,
    files,
    notes,
    receipts,
    stored,
    triggers,
    verify,
)
from audit.errors import Invalid
from audit.models import Checkpoint
from gateway.vault.keyring import KeysMissing

from ._shared import open_workspace, reading_workspace, warn, workspace_option

KEY_BYTES = 4096
APPROVER_KEYS_BYTES = 1024 * 1024
CHECKPOINTS_BYTES = 64 * 1024 * 1024


class Audit(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Invalid as error:
            raise click.ClickException(str(error)) from None


@click.group("audit", cls=Audit)
def command() -> None:
    """Export the audit, sign it and check it."""


@command.command("export")
@click.option("--format", "form", type=click.Choice(list(export.FORMATS)), default="jsonl")
@workspace_option
def export_(form: str, workspace: str) -> None:
    """Print every event, one a line. The export is itself recorded, as its last line, unless the
    database is read-only."""
    output = sys.stdout.buffer
    with reading_workspace(workspace) as read_only:
        if read_only:
            warn("the database is read-only, so this export could not be recorded.")
            output.writelines(export.unrecorded(workspace, form))
        else:
            output.writelines(export.start(workspace, "host", form))
    output.flush()


@command.command("checkpoint")
@workspace_option
def checkpoint_(workspace: str) -> None:
    """Print a signed checkpoint of every event so far. Keep it away from this server."""
    # As bytes: the note holds a dash that the terminal's encoding must not replace.
    click.echo(checkpoints.issue(open_workspace(workspace)).note.encode(), nl=False)


@command.command("public-key")
@workspace_option
def public_key(workspace: str) -> None:
    """Print the key that checks checkpoints and receipts."""
    with reading_workspace(workspace):
        click.echo(checkpoints.signer(workspace).public)


@command.command("approver-key")
@click.argument("name")
@workspace_option
def approver_key(name: str, workspace: str) -> None:
    """Print the public keys with which NAME signs approvals."""
    from gateway.identity import people
    from gateway.operations.control import enrolment

    with reading_workspace(workspace):
        if not (keys := enrolment.public_keys(workspace, people.find(workspace, name).user_id)):
            raise click.ClickException(f"{name} has no passkey.")
    click.echo(keys, nl=False)


@command.command("verify")
@click.option("--file", type=click.File("rb"), metavar="EXPORT", help="Instead of the database.")
@click.option("--checkpoint", type=click.File("rb"), help="One or more earlier checkpoints.")
@click.option("--key", type=click.File("rb"), help="The public key that signed them.")
@workspace_option
def verify_(
    file: io.BufferedReader | None,
    checkpoint: BinaryIO | None,
    key: BinaryIO | None,
    workspace: str,
) -> None:
    """Check the chain. Exits with 1, naming the first bad event, unless it is whole."""
    heads, public = [], None
    if checkpoint and key:
        signed = files.read_text(checkpoint, CHECKPOINTS_BYTES, "checkpoint")
        public = _read_key(key)
        heads = notes.open_checkpoints(signed, public)
    elif checkpoint or key:
        raise click.UsageError("Give --checkpoint and --key together.")
    if file:
        report = _verify_file(file, heads)
    else:
        with reading_workspace(workspace):
            report = _verify_stored(workspace, heads + _own_heads(workspace, public))
    click.echo(f"OK: {report.events} events form one chain, ending in {report.head}.")
    if heads:
        click.echo(f"The first {max(h.size for h in heads)} are as the checkpoint signed them.")
    else:
        click.echo("To rule out a cut tail or a rewritten history, give --checkpoint and --key.")


@command.command("verify-receipt")
@click.argument("file", type=click.File("rb"))
@click.option("--key", type=click.File("rb"), help="The public key of the server that issued it.")
@click.option(
    "--approver-key",
    "approver_files",
    type=click.File("rb"),
    multiple=True,
    help="An approver's public keys. Every approver must have signed with one that is given.",
)
def verify_receipt(
    file: BinaryIO, key: BinaryIO | None, approver_files: Sequence[BinaryIO] = ()
) -> None:
    """Check one operation's receipt, without a database."""
    text = files.read_text(file, receipts.MAX_BYTES, "receipt")
    known = [
        each
        for given in approver_files
        for each in approver_keys.parse(files.read_text(given, APPROVER_KEYS_BYTES, "key"))
    ]
    report = receipts.verify(text, _read_key(key) if key else None, known)
    said = [
        f"OK: operation {report.operation} is {report.status}.",
        f"Its {report.events} events are in the signed checkpoint.",
        "Its request was erased; the digest remains: " + report.digest
        if report.erased
        else f"Its request matches the digest {report.digest}.",
        f"Approved by: {', '.join(report.approvers) or 'nobody'}.",
        *_signatures(report, known),
    ]
    if report.withheld:
        said.append(f"Withheld: {', '.join(report.withheld)}.")
    if not key:
        said += ["The issuer was NOT checked: give --key. The receipt names:", str(report.key)]
    for line in said:
        # A stranger's receipt must not steer the terminal.
        click.echo("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line))


def _signatures(report: receipts.Report, known: list[approver_keys.ApproverKey]) -> Iterator[str]:
    names = {(key.person, key.public_key): key.name for key in known}
    for signer in report.signers:
        given = names.get((signer.person, signer.public_key))
        what = "a standing approval for this agent and tool" if signer.standing else "this digest"
        key = "the key that you gave" if given else f"a passkey enrolled at {signer.enrolled_at}"
        yield f"{given or signer.name} signed {what} at {signer.origin}, with {key}."
    if any(signer.standing for signer in report.signers):
        yield "That this call is within the standing approval's bounds is the server's word."
    elif known:
        yield "The keys confirm the digest. Its summary and outcome are the server's word."
    if report.signers and not known:
        yield "Whose the passkeys are is the server's word: give --approver-key."


def _read_key(file: BinaryIO) -> notes.PublicKey:
    return notes.PublicKey.parse(files.read_text(file, KEY_BYTES, "key"))


def _verify_file(file: io.BufferedReader, heads: list[notes.TreeHead]) -> verify.Report:
    def counted(bar: "tqdm[Any]") -> Iterator[bytes]:
        for line in files.read_lines(file):
            bar.update(len(line))
            yield line

    with _bar(os.fstat(file.fileno()).st_size or None, "B") as bar:
        report = verify.verify(files.read_lines(file) if bar.disable else counted(bar), heads)
    if not report.events:
        raise Invalid("The file holds no events. An export holds at least event 1.")
    return report


def _own_heads(workspace: str, given: notes.PublicKey | None) -> list[notes.TreeHead]:
    # The latest covers every event; those before it only narrow down where a rewrite began.
    recent = Checkpoint.objects.filter(workspace=workspace).order_by("-size")[:10_000]
    try:
        key = checkpoints.signer(workspace).public
    except KeysMissing:  # An auditor is given the snapshot, and rightly not the keys.
        if given is None:
            warn("without the keys file or --key, the database's own checkpoints were not checked.")
            return []
        key = given
    return [checkpoints.open_stored(own, key) for own in recent]


def _verify_stored(workspace: str, heads: list[notes.TreeHead]) -> verify.Report:
    if absent := triggers.missing(connection):
        click.echo(f"Warning: missing triggers: {', '.join(absent)}. Run `migrate`.", err=True)
    with _bar(stored.size(workspace), " events", stored.checked_lines(stored.of(workspace))) as bar:
        return verify.verify(bar, heads)


def _bar(total: int | None, unit: str, items: Any = None) -> "tqdm[Any]":
    """Drawn only on a terminal."""
    return tqdm(items, "Verifying", total, leave=False, unit=unit, unit_scale=True, disable=None)
