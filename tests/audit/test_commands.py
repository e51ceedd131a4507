import csv
import io
import json
import os
import pty
import re
import termios

import pytest
from cryptography.exceptions import InvalidSignature
from django.db import connection

from audit import events

from . import outsider
from .helpers import as_lines, chained, environment, fill, run, run_apart, stored_events
from .unguarded import unguarded

pytestmark = pytest.mark.django_db


@pytest.fixture
def evidence(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fill(20)
    for command in ("checkpoint", "public-key", "export"):
        (tmp_path / command).write_bytes(run("audit", command).stdout_bytes)
    return tmp_path


def signed(folder):
    return ["--checkpoint", folder / "checkpoint", "--key", folder / "public-key"]


def test_an_export_verifies_without_a_database_and_shows_progress_on_a_terminal(evidence):
    terminal, device = pty.openpty()
    termios.tcsetwinsize(device, (24, 80))
    env = environment(evidence / "none", "postgresql://127.0.0.1:1/absent")
    arguments = ["audit", "verify", "--file", evidence / "export", *signed(evidence)]
    done = run_apart(env, *arguments, stderr=device)
    os.close(device)
    with open(terminal, "rb", buffering=0) as screen:
        assert b"Verifying" in screen.read(4096)
    assert done.returncode == 0
    assert "OK: 21 events" in done.stdout and "first 20 are as the checkpoint" in done.stdout
    assert not (evidence / "none").exists()


def test_a_verifier_written_from_the_specification_agrees(evidence):
    export, checkpoint, key = (
        (evidence / name).read_text() for name in ("export", "checkpoint", "public-key")
    )
    assert outsider.check_export(export, checkpoint, key) == 21
    forged = b"".join(as_lines(chained([{"kind": "x"}, *stored_events()[1:]]))).decode()
    for bad in (export.replace('"count":3', '"count":4'), forged, export.split("\n")[0]):
        with pytest.raises(AssertionError):
            outsider.check_export(bad, checkpoint, key)
    with pytest.raises(InvalidSignature):
        outsider.check_export(export, checkpoint.replace("\n20\n", "\n19\n"), key)


def test_an_export_records_itself(evidence):
    last = json.loads((evidence / "export").read_text().splitlines()[-1])
    assert (last["kind"], last["actor"]) == ("audit.exported", "host")


def test_an_export_can_be_piped_in(evidence):
    env, export = environment(evidence / "none"), (evidence / "export").read_text()
    assert run_apart(env, "audit", "verify", "--file", "-", input=export).returncode == 0


@pytest.mark.parametrize(
    ("tampering", "message"),
    [
        ("UPDATE audit_event SET line = replace(line, 'call', 'x') WHERE seq > 6", "7 was changed"),
        ("UPDATE audit_event SET line = '' WHERE seq = 7", "Event 7 was changed"),
        ("UPDATE audit_event SET kind = 'hidden' WHERE seq = 21", "Event 21 was changed"),
        ("DELETE FROM audit_event WHERE seq = 7", "Event 7 was removed"),
        ("DELETE FROM audit_event WHERE seq >= 7", "event 7 is missing"),
        ("UPDATE audit_checkpoint SET note = 'x'", "own checkpoint of 20 events is damaged"),
    ],
)
def test_tampering_with_the_database_is_named(evidence, tampering, message):
    assert run("audit", "verify").exit_code == 0
    with unguarded():
        connection.cursor().execute(tampering)
    result = run("audit", "verify")
    assert result.exit_code == 1 and message in result.stderr


@pytest.mark.parametrize("number", ["'seven'", "21.5", "x'ff'"])
@pytest.mark.parametrize("command", ["export", "checkpoint", "verify"])
def test_an_event_without_a_whole_number_is_named(evidence, command, number):
    if connection.vendor != "sqlite":
        pytest.skip("only SQLite keeps a value of another type in a column of integers")
    with unguarded():
        connection.cursor().execute(f"UPDATE audit_event SET seq = {number} WHERE seq = 7")
    result = run("audit", command)
    assert result.exit_code == 1 and not result.stdout
    assert re.search("An event was changed: its number is .*, not a whole number", result.stderr)


def test_a_byte_that_is_not_text_is_named_in_the_database_and_in_its_export(evidence):
    if connection.vendor == "postgresql":
        # It keeps only valid text, so there the byte can only be put into an export.
        lines = run("audit", "export").stdout_bytes.splitlines(keepends=True)
        lines[6] = lines[6].replace(b"call", b"\xff")
        (evidence / "export").write_bytes(b"".join(lines))
        assert "Event 7 was changed" in run("audit", "verify", "--file", "export").stderr
        return
    with unguarded():
        flip = "UPDATE audit_event SET line = replace(line, 'call', CAST(x'ff' AS TEXT))"
        connection.cursor().execute(f"{flip} WHERE seq = 7")
    (evidence / "export").write_bytes(run("audit", "export").stdout_bytes)
    for source in ([], ["--file", "export"]):
        result = run("audit", "verify", *source)
        assert result.exit_code == 1 and "Event 7 was changed" in result.stderr


def test_a_database_rewritten_with_its_checkpoints_is_caught_by_one_kept_outside(evidence):
    with unguarded():
        connection.cursor().execute("DELETE FROM audit_event")
        connection.cursor().execute("DELETE FROM audit_checkpoint")
        fill(30)
        assert "missing triggers" in run("audit", "verify").stderr
    result = run("audit", "verify", *signed(evidence))
    assert result.exit_code == 1 and "rewritten" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("verify --file absent", "No such file"),
        ("verify --file .", "directory"),
        ("verify --file empty", "no events"),
        ("verify --file checkpoint", "Event 1"),
        ("verify --checkpoint checkpoint", "together"),
        ("verify --checkpoint empty --key public-key", "not a signed note"),
        ("verify --checkpoint checkpoint --key checkpoint", "The key is not"),
        ("verify --checkpoint checkpoint --key export", "larger than"),
        ("verify-receipt export", "not a well-formed receipt"),
    ],
)
def test_a_mistake_gets_a_clear_message(evidence, arguments, message):
    (evidence / "empty").touch()
    result = run("audit", *arguments.split())
    assert result.exit_code != 0 and message in result.stderr


def test_no_cell_of_the_csv_becomes_a_formula():
    hostile = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", " =1", "\uff1d1", "a;=1", 'a\n"=1']
    for text in hostile:
        events.record("default", "call", agent=text, rules=[text], tool='plain, "quoted"')
    export = run("audit", "export", "--format", "csv").stdout_bytes.decode()
    rows = list(csv.DictReader(io.StringIO(export, newline="")))[:-1]
    assert [row["agent"].replace("'", "") for row in rows] == hostile
    assert {row["tool"] for row in rows} == {'plain, "quoted"'}
    for piece in re.split("[,;\t\r\n]", export):
        assert not piece.lstrip(' "').startswith(tuple("=+-@\uff1d"))
