"""The explorer says what happened, offers it as a filter, and exports it with names."""

import csv
import io

import pytest

from gateway.catalog.models import PolicyVersion
from gateway.identity.models import Membership
from gateway.operations.actions import edits
from gateway.operations.control import revocation
from gateway.operations.records import metrics
from gateway.operations.reports import audit_kinds
from gateway.policy.refusals import Refusal
from tests.console.helpers import words

from .helpers import ask, finish, run


def entries(client, **query):
    page = client.get("/audit/", query)
    assert page.status_code == 200
    return page.context["entries"]


def exported(gateway, form="named", **query):
    cookies = {name: each.value for name, each in gateway.client("auditor").cookies.items()}
    headers = {"Cookie": "; ".join(f"{name}={value}" for name, value in cookies.items())}
    data = {"format": form, "csrfmiddlewaretoken": cookies["csrftoken"], **query}
    answer = gateway.http.post(f"{gateway.url}/audit/export/", data=data, headers=headers)
    assert answer.status_code == 200
    text = answer.content.decode("utf-8-sig")
    return text, list(csv.DictReader(io.StringIO(text, newline="")))


def allowed_calls():
    samples = [sample for metric in metrics.CALLS.collect() for sample in metric.samples]
    counted = [each for each in samples if each.name.endswith("_total")]
    return sum(each.value for each in counted if each.labels["decision"] == "allow")


def test_nothing_after_a_rejection_reads_as_if_the_call_were_allowed(installed, bank):
    agent, held = installed.agent(), ask(installed)
    installed.reject(held)
    before = allowed_calls()
    agent.get(held)
    assert ask(installed) == held
    installed.agent("teammate").get(held)
    with pytest.raises(Refusal):
        installed.approve(held, by="second-approver")

    auditor = installed.client("auditor")
    assert [entry.title for entry in reversed(entries(auditor, operation=held))][2:] == [
        "Rejected",
        "Status checked",
        "Repeat recognised, nothing new sent",
        "Status check refused",
        "Vote not accepted",
    ]
    assert "allowed" not in words(auditor.get(f"/audit/operations/{held}/"))
    assert allowed_calls() == before and bank.effects() == []

    agent.call("bank_get_account", account="acme-1")
    assert entries(auditor)[0].title == "Read allowed" and allowed_calls() == before + 1


def test_an_event_from_before_an_edit_does_not_claim_the_edited_summary(installed):
    held = ask(installed)
    digest = installed.operation(held).digest
    edits.edit_and_approve(installed.caller("approver"), held, digest, {"limit": 20})
    by_kind = {e.event["kind"]: e for e in entries(installed.client("auditor"), operation=held)}
    assert by_kind["operation.filed"].edited_since and not by_kind["operation.edited"].edited_since


def test_every_title_is_a_choice_that_selects_its_events(installed):
    installed.agent().get(finish(installed, ask(installed)))
    installed.agent().call("bank_get_account", account="acme-1")
    revocation.revoke("default", "writes", actor="host")
    revocation.revoke("default", "agent", "assistant", actor="host")
    client = installed.client("auditor")
    page = client.get("/audit/")
    shown = page.context["entries"]
    assert (shown[1].title, shown[1].about) == ("Agent revoked", "assistant")

    for kind in {audit_kinds.of(entry.event) for entry in shown}:
        assert f'<option value="{kind.key}">{kind.title}</option>' in page.text
        assert entries(client, kind=kind.key) == [e for e in shown if e.title == kind.title]
    assert page.text.count('<option value="email.changed">') == 1
    assert entries(client, person="command LINE") == [e for e in shown if e.who == "Command line"]
    assert client.get("/audit/?kind=call:nonsense").status_code == 400

    by_tool = entries(client, tool="set_limit")
    assert by_tool and entries(client, tool="BANK_Set_Limit", target="Bank") == by_tool
    assert entries(client, agent="ASSISTANT") == entries(client, agent="assistant") != []
    assert entries(client, tool="other_set_limit") == []
    assert 'value="approver"' in client.get("/audit/?person=APPROVER").text.split("<datalist")[0]


def test_an_auditor_sees_what_a_version_changed_but_no_credential(installed):
    config = installed.configuration
    config["rules"] = [{"name": "two", "when": "true", "then": "approve", "quorum": 2}]
    command = ["serve", "--api-key", "hunter1", "postgres://app:hunter2@db/x", "--token=hunter3"]
    config["targets"]["local"] = {"kind": "mcp", "command": command, "env": {"KEY": "hunter4"}}
    config["audit"] = {"siem": {"url": "https://siem.example/in/hunter5", "secret": "siem"}}
    installed.apply(config)
    config["rules"][0]["quorum"] = 1
    config["grants"][0]["resources"] = ["*"]
    config["targets"]["local"]["env"]["KEY"] = "hunter6"
    installed.apply(config)
    auditor = installed.client("auditor")

    listed = auditor.get("/audit/?kind=config.applied")
    assert "Version 3: Target local changed; Rule two changed; Grant on bank changed" in listed.text
    assert "/audit/configuration/3/" in listed.text
    second, third = (auditor.get(f"/audit/configuration/{n}/") for n in (2, 3))
    assert "Rule two added" in words(second) and "siem.example" in words(second)
    assert "quorum 2 1" in words(third) and "env.KEY" in words(third)
    assert "hunter" not in second.text + third.text and "not the one" not in third.text

    version = PolicyVersion.objects.get(number=2)
    version.document = version.document.replace('"quorum":2', '"quorum":1')
    version.save()
    assert "not the one whose hash" in auditor.get("/audit/configuration/3/").text
    for number in (0, 4, 10**30):
        assert auditor.get(f"/audit/configuration/{number}/").status_code == 404
    assert installed.client("outsider").get("/audit/configuration/1/").status_code == 404


def test_the_export_with_names_is_recorded_and_holds_only_text(installed):
    installed.configuration["targets"]["bank"]["tools"]["create_note"]["summary"] = (
        "${{ args.text }}"
    )
    installed.apply(installed.configuration)
    agent = installed.agent()
    paid = agent.call("bank_send_payment", account="acme-1", to="Zebulon", cents=1250).id
    finish(installed, paid)
    agent.call("bank_create_note", account="acme-1", text="=1+1;@SUM(A1)\u202e")

    text, rows = exported(installed)
    (vote,) = [row for row in rows if row["event"] == "Voted to approve"]
    assert (vote["who"], vote["operator"], vote["amount"]) == ("approver", "operator", "€12.50")
    assert vote["summary"] == "Pay •••••• from acme-1" and "Zebulon" not in text
    assert "'=1+1;'@SUM(A1)[U+202E]" in [row["summary"] for row in rows]
    assert (rows[-1]["who"], rows[-1]["summary"]) == ("auditor", "csv with names, all")
    assert len(rows) == len(installed.events())

    assert {row["operation"] for row in exported(installed, operation=paid)[1]} == {paid}
    assert installed.events(kind="audit.exported")[-1]["what"] == "csv with names, filtered"
    for form in ("csv", "jsonl"):
        assert "acme-1" not in exported(installed, form)[0]
    assert (
        installed.client("approver").post("/audit/export/", {"format": "named"}).status_code == 403
    )


@pytest.mark.parametrize("elsewhere_too", [False, True])
def test_erased_people_and_content_stay_erased(installed, elsewhere_too):
    member = installed.add("ingrid", ["operator"], ["staff"])
    if elsewhere_too:
        Membership.objects.create(workspace_id="elsewhere", user=member.user, roles=["operator"])
    finish(installed, ask(installed, "acme-private", operator="ingrid"))
    assert "ingrid" in (text := exported(installed)[0]) and "acme-private" in text

    assert run("erase", "person", "ingrid", "--yes").exit_code == 0

    auditor = installed.client("auditor")
    for text in (exported(installed)[0], auditor.get(f"/audit/?person={member.user_id}").text):
        assert "Erased person" in text and "ingrid" not in text and "acme-private" not in text
    assert auditor.get("/audit/?person=ingrid").status_code == 400
