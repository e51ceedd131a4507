import json
from datetime import timedelta

import pytest
from django.conf import settings
from django.db import connection
from django.utils import timezone

from approvals.models import Decision, Operation, Payload, StandingApproval
from audit import receipts
from gateway.identity.errors import Mistake
from gateway.identity.models import Membership, User
from gateway.notifications import tasks
from gateway.operations.actions import edits, standing

from .helpers import ask, finish, receipt_of, run


def erased():
    return set(Payload.objects.exclude(erased_at=None).values_list("pk", flat=True))


def stand_on(gateway, operation_id):
    return standing.propose(
        gateway.caller("approver"),
        operation_id,
        digest=gateway.operation(operation_id).digest,
        within={"limit": {"min": 0, "max": 9000}},
        max_uses=5,
        max_amount_minor=None,
        until=timezone.now() + timedelta(days=1),
    )


def unknown(gateway, bank):
    bank.fault("set_limit", "drop_request")
    operation_id = ask(gateway, "acme-lost")
    gateway.approve(operation_id)
    gateway.settled(operation_id, "unknown")
    return operation_id


def test_an_erased_operation_keeps_its_pages_its_receipt_and_the_chain(installed):
    kept = finish(installed, ask(installed, "acme-2", 5), comment="Fine")
    gone = finish(installed, ask(installed, "acme-private", 7654321), comment="Spoke to Ada")
    stand_on(installed, gone)
    sealed = bytes(Payload.objects.get(pk=gone).request_sealed)

    assert "1 operation" in run("erase", "operation", gone, "--yes").stdout
    assert erased() == {gone} and len(installed.events(kind="operation.erased")) == 1
    row = Payload.objects.filter(pk=gone).values().get()
    assert {row[name] for name in row if name.endswith("_sealed")} == {None}
    assert {d.operation_id: d.comment for d in Decision.objects.all()} == {kept: "Fine", gone: None}
    assert [(s.status, s.terms) for s in StandingApproval.objects.all()] == [("revoked", None)]
    if connection.vendor == "sqlite":
        for file in settings.DATA_DIR.glob("counterseal.sqlite3*"):
            assert sealed[20:60] not in file.read_bytes()

    paths = ["/audit/", f"/audit/operations/{gone}/", f"/audit/receipts/{gone}/"]
    own = [f"/operations/{gone}/", f"/api/v1/operations/{gone}/", "/history/", "/standing/"]
    for name, wanted in (("auditor", paths + own), ("operator", own), ("approver", own)):
        client = installed.client(name)
        for path in wanted:
            response = client.get(path, follow=True)
            assert response.status_code == 200, path
            assert not any(word in response.text for word in ("private", "7654321", "to Ada"))
    assert installed.agent().get(gone)["status"] == "verified"
    report = receipts.verify(receipt_of(installed, gone))
    assert (report.erased, report.status, report.approvers) == (True, "verified", ["approver"])
    assert run("audit", "verify").exit_code == 0
    assert ask(installed, "acme-private", 6) not in (None, gone)


def test_nothing_is_erased_while_open_unknown_unconfirmed_or_elsewhere(installed, bank):
    done = finish(installed, ask(installed, limit=1))
    pending, lost = ask(installed), unknown(installed, bank)
    for what in (("operation", pending), ("operation", lost), ("resource", "acme-1")):
        with pytest.raises(Mistake, match="Nothing was erased"):
            run("erase", *what, "--yes")
    with pytest.raises(Mistake, match="Nothing was erased"):
        run("erase", "person", "operator", "--yes")
    assert run("erase", "operation", done, input="n\n").exit_code == 1
    assert run("erase", "operation", done, "--yes", "--workspace", "elsewhere").exit_code == 1
    assert run("erase", "resource", "acme", "--yes").exit_code == 1
    assert not erased() and not Membership.objects.exclude(revoked_at=None)


def test_a_resource_is_erased_from_everyones_operations(installed):
    both = {
        finish(installed, ask(installed, "acme-1", n, who))
        for n, who in enumerate(["operator", "teammate"])
    }
    finish(installed, ask(installed, "acme-10"))
    assert run("erase", "resource", "acme-1", input="y\n").exit_code == 0
    assert erased() == both


def test_an_erased_operator_loses_content_name_and_access(installed):
    theirs = finish(installed, ask(installed))
    finish(installed, ask(installed, "acme-2", operator="teammate"))
    browser, user_id = installed.client("operator"), installed.caller("operator").user_id
    assert user_id in run("erase", "person", "operator", "--yes").stdout
    assert erased() == {theirs}
    user = User.objects.get(pk=user_id)
    assert (user.username, user.email, user.is_active) == (f"erased-{user_id}", "", False)
    assert installed.agent().post("tools/list").status_code == 401
    assert browser.get(f"/audit/receipts/{theirs}/").status_code == 302
    assert run("audit", "verify").exit_code == 0


def test_an_erased_approvers_words_leave_the_operations_of_others(installed):
    operation_id = ask(installed)
    digest = installed.operation(operation_id).digest
    edits.edit(installed.caller("second-approver"), operation_id, digest, {"limit": 7})
    installed.reject(operation_id, by="second-approver", comment="I am on sick leave")
    assert "sick leave" in receipt_of(installed, operation_id)
    run("erase", "person", "second-approver", "--yes")
    text = receipt_of(installed, operation_id)
    assert "sick leave" not in text and "second-approver" not in text
    assert json.loads(text)["request"]["arguments"]["limit"]["json"] == "7"


def test_an_account_stays_until_its_last_workspace_erases_it(installed):
    user_id = installed.caller("teammate").user_id
    Membership.objects.create(workspace_id="elsewhere", user_id=user_id, roles=["auditor"])
    assert "stays" in run("erase", "person", "teammate", "--yes").stdout
    assert installed.client("teammate").get("/audit/").status_code == 200
    run("erase", "person", "teammate", "--yes", "--workspace", "elsewhere")
    assert not User.objects.filter(username="teammate")


def test_retention_erases_what_ended_long_ago_and_is_no_longer_needed(installed, bank):
    installed.apply({**installed.configuration, "audit": {"retention": "30d"}})
    old, recent, origin = (finish(installed, ask(installed, f"acme-{n}")) for n in range(3))
    stand_on(installed, origin)
    ask(installed, "acme-waiting"), unknown(installed, bank)
    month = timezone.now() - timedelta(days=30)
    Operation.objects.update(created_at=month - timedelta(days=5))
    Operation.objects.filter(pk__in=[old, origin]).update(finished_at=month - timedelta(hours=1))
    Operation.objects.filter(pk=recent).update(finished_at=month + timedelta(hours=1))
    tasks.erase_old_content()
    tasks.erase_old_content()
    assert erased() == {old}
    assert [e["what"] for e in installed.events(kind="operation.erased")] == ["retention"]
