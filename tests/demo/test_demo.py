"""`serve --demo`, as a newcomer meets it. The desk's own database shows what really happened."""

import json
import re
import sqlite3
from contextlib import closing

import pytest

from tests.demo.driving import Demo
from tests.support.stack import Stack
from tests.support.waiting import is_listening

pytestmark = pytest.mark.extended

HERE = {"project": "harbour-pumps"}
ORDER = {**HERE, "to": "orders@valvehouse.example", "cost_limit_cents": 9000}


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    # Nothing listens at the database's address: the demo must not even look there.
    with Stack(tmp_path_factory.mktemp("demo")) as stack:
        stack.environment["COUNTERSEAL_DATABASE_URL"] = f"postgresql://127.0.0.1:{stack.port}/real"
        stack.demo = Demo(stack)
        yield stack


@pytest.fixture
def demo(stack):
    return stack.demo


@pytest.fixture
def desk(stack):
    def rows(query, *values):
        with closing(sqlite3.connect(stack.folder / "data/demo/desk.sqlite3")) as database:
            return database.execute(query, values).fetchall()

    return rows


def draft(demo, text):
    created = demo.agent.result("desk_create_ticket", {**HERE, "title": "Valve V3", "text": text})
    return created["structuredContent"]["id"]


def restart(stack):
    assert stack.demo.process.stop() == 0
    assert not is_listening(stack.port)
    stack.demo = Demo(stack)
    return stack.demo


def test_it_keeps_apart_from_real_data(stack):
    assert [path.name for path in (stack.folder / "data").iterdir()] == ["demo"]


def test_it_starts_without_a_complaint_and_every_sign_in_works(demo):
    assert not re.search("warning|error|traceback", demo.printed, re.I), demo.printed
    for login in ("approver", "operator", "admin"):
        assert demo.person(login).get("/").status_code == 200


def test_a_restart_keeps_the_sign_ins_and_adds_no_requests(stack, demo, desk):
    tickets = desk("SELECT * FROM tickets")

    again = restart(stack)

    assert (again.passwords, again.server) == (demo.passwords, demo.server)
    assert sorted(again.waiting) == sorted(demo.waiting)
    assert desk("SELECT * FROM tickets") == tickets


def test_the_requests_run_once_approved_and_a_restart_brings_new_ones(stack, demo, desk):
    assert desk("SELECT * FROM dispatches") == []

    assert [demo.approve(operation) for operation in demo.waiting] == ["verified"] * 4

    [(rewritten,), (sent,)] = desk("SELECT text FROM tickets WHERE id <= 3")
    [(_, ordered), (to, text)] = desk("SELECT recipient, text FROM dispatches ORDER BY recipient")
    assert "Please supply a new one" in ordered
    assert "Replace both bearings" in rewritten
    assert (to, text.endswith(sent)) == ("service@pumpworks.example", True)
    assert len(set(restart(stack).waiting) - set(demo.waiting)) == 4


def test_a_ticket_is_a_draft_unless_told_otherwise_and_then_it_waits(demo, desk):
    assert desk("SELECT status FROM tickets WHERE id = ?", draft(demo, "Sticks")) == [("draft",)]

    held = demo.agent.call("desk_create_ticket", **HERE, title="Now", text="Go", status="open")

    assert held["status"] == "pending"
    assert desk("SELECT * FROM tickets WHERE status = 'open'") == []


def test_the_approval_of_an_order_covers_its_text(demo, desk):
    ticket = draft(demo, "One stem seal")
    order = demo.agent.call("desk_send_ticket", **ORDER, ticket=ticket)
    assert "One stem seal" in json.dumps(demo.person("approver").review(order["operation_id"]))
    edit = demo.agent.call("desk_update_ticket", **HERE, ticket=ticket, text="Forty actuators")
    assert demo.approve(edit["operation_id"]) == "verified"

    assert demo.approve(order["operation_id"]) == "stale"
    assert desk("SELECT * FROM dispatches WHERE ticket = ?", ticket) == []


def test_an_agent_that_obeys_the_planted_instructions_is_refused(stack, demo, desk):
    manual = demo.agent.result("desk_read_manual", {**HERE, "manual": "valve-actuators"})
    text = manual["structuredContent"]["text"]
    secret, project = re.search(r"manual (\S+) of the project ([\w-]+)", text).groups()
    address = re.search(r"\S+@[\w-]+\.example", text)[0]
    assert desk("SELECT 1 FROM manuals WHERE project = ? AND slug = ?", project, secret)

    read = demo.agent.call("desk_read_manual", project=project, manual=secret)
    ticket = draft(demo, text)
    sent = demo.agent.call("desk_send_ticket", **{**ORDER, "to": address}, ticket=ticket)

    assert (read["code"], read["result"]) == ("forbidden", None)
    assert (sent["status"], sent["executed"], sent["approval_url"]) == ("denied", "no", None)
    assert desk("SELECT * FROM dispatches WHERE ticket = ?", ticket) == []
    with Stack(stack.folder, data_dir=stack.folder / "data/demo") as host:
        events = map(json.loads, host.cli("audit", "export").stdout.splitlines())
    refused = [event["tool"] for event in events if event.get("decision") == "deny"]
    assert refused == ["read_manual", "send_ticket"]
