import copy
import json
import re
from datetime import timedelta

import pytest
from django.utils import timezone

from gateway.catalog import rulebook
from gateway.config import loading
from gateway.identity.errors import Mistake
from gateway.operations.checks import signatures
from gateway.operations.setup import config_warnings, drafts, loosening, yaml_edits
from tests.support.bank import contracts
from tests.support.pages import Page
from tests.support.passkeys import challenge_in, enrol

from .conftest import SIGNED

TARGET = {"kind": "mcp", "url": "https://bank.example/mcp", "tools": contracts()}
RULE = SIGNED | {"quorum": 2, "approvers": ["finance"], "release": "requester"}
BEFORE = {"version": 1, "targets": {"bank": TARGET}, "rules": [RULE]}


def parsed(document):
    return loading.parse(json.dumps(document, indent=1).encode())


def rule(**changes):
    return {"rules": [RULE | changes]}


def contract(**changes):
    target = copy.deepcopy(TARGET)
    target["tools"]["send_payment"] |= changes
    return {"targets": {"bank": target}}


def guarded():
    return any(each.signature for each in rulebook.current("default").document.rules)


@pytest.mark.parametrize(
    "change",
    [
        {"rules": []},
        {"rules": [{"name": "signed", "when": RULE["when"], "then": "allow"}]},
        {"self_approval": True},
        rule(signature=False),
        rule(name="renamed"),
        rule(when="false"),
        rule(quorum=1),
        rule(approvers=["finance", "legal"]),
        rule(escalate={"after": "1m", "to": ["legal"]}),
        rule(expires="48h"),
        rule(handle_ttl="1h"),
        rule(release="automatic"),
        contract(**{"class": "write"}),
        contract(undo=None),
        contract(amount={"minor": "${{ 1 }}", "currency": "EUR"}),
        {"targets": {"renamed": TARGET}},
        {"targets": {"bank": TARGET, "twin": TARGET}},
        {"targets": {"bank": TARGET | {"url": "https://other.example/mcp"}}},
    ],
)
def test_what_counts_as_loosening(change):
    assert list(loosening.ways(parsed(BEFORE).document, parsed(BEFORE | change).document))


@pytest.mark.parametrize(
    "change",
    [
        {},
        rule(quorum=3, expires="1h"),
        {"rules": [RULE, {"name": "more", "when": "true", "then": "allow"}]},
        {"targets": {"bank": TARGET | {"timeout": "5s"}}},
        {"targets": {}},
    ],
)
def test_what_does_not(change):
    assert not list(loosening.ways(parsed(BEFORE).document, parsed(BEFORE | change).document))


def test_restoring_an_old_version_takes_a_signature(gateway, browser_of):
    key, admin = enrol("admin"), browser_of("admin")
    gateway.apply(BEFORE | {"rules": []})
    gateway.apply(BEFORE)

    review = admin.post("/configuration/versions/1/review/")
    asked = Page(review).form("source").send(admin, step="apply")
    assert "is removed or renamed" in asked.text
    assert key.answer(admin, asked, verified=False).status_code == 403
    assert guarded()

    assert key.answer(admin, asked).status_code == 302
    assert not guarded()
    (subject,) = challenge_in(asked.text)["statement"]["subjects"]
    assert subject["digest"] == gateway.events(kind="config.applied")[-1]["content_hash"]
    assert gateway.events(kind="refused", code="signature_invalid")


def test_a_targets_page_asks_for_it_and_a_harmless_edit_does_not(gateway, configure, browser_of):
    key, admin = enrol("admin"), browser_of("admin")
    configure()
    based_on = rulebook.current("default").version
    yaml_edits.apply(gateway.caller("admin"), {("limits", "pending"): 5}, based_on=based_on)
    page = admin.get("/targets/bank/")
    field = re.search(r'name="(class-\d+)" aria-label="Class of send_payment"', page.text)[1]

    asked = Page(page).form(field).send(admin, **{field: "write"})
    assert rulebook.current("default").version == based_on + 1

    key.answer(admin, asked)
    assert set(rulebook.current("default").tool("bank", "send_payment").classes) == {"write"}


def test_the_signature_is_over_that_very_change(gateway):
    key, admin = enrol("admin"), gateway.caller("admin")
    version = gateway.apply(BEFORE)
    with pytest.raises(signatures.UnsignedChange) as asked:
        yaml_edits.apply(admin, {("rules", "0", "quorum"): 1}, based_on=version)

    signature = json.dumps(key.sign(asked.value.refusal.wanted.challenge()))
    with signatures.offering(signature), pytest.raises(signatures.UnsignedChange):
        drafts.apply(admin, json.dumps(BEFORE | {"rules": []}), based_on=version)
    assert guarded()


def test_a_key_that_was_just_enrolled_must_wait(gateway, monkeypatch):
    version = gateway.apply(BEFORE)
    key = enrol("admin")

    def remove():
        drafts.apply(gateway.caller("admin"), "version: 1\n", based_on=version)

    with pytest.raises(Mistake, match="had for a day"):
        remove()
    assert guarded()

    tomorrow = timezone.now() + timedelta(hours=25)
    monkeypatch.setattr(timezone, "now", lambda: tomorrow)
    key.signed(remove)
    assert not guarded()


def test_the_host_needs_none(gateway):
    gateway.apply(BEFORE)
    gateway.apply(BEFORE | {"rules": []})
    assert not guarded()


def test_checking_warns_where_nobody_could_sign(gateway, settings):
    def warnings():
        found = config_warnings.about("default", parsed(BEFORE), connect=False)
        return " ".join(problem.message for problem in found)

    enrol("approver"), enrol("legal-approver")
    assert "2 approver(s) with a passkey; there are 1" in warnings()
    enrol("second-approver")
    assert "passkey" not in warnings()
    settings.PUBLIC_URL = "http://192.0.2.1:8000"
    assert "nobody can sign" in warnings()


@pytest.mark.parametrize(
    ("when", "warned"),
    [
        ('agent.name == "bot"', True),
        ('${{ agent.name == "bot" }}', True),
        ('tool == "agent"', False),
    ],
)
def test_checking_warns_of_a_rule_that_goes_by_the_agents_name(gateway, when, warned):
    found = config_warnings.about("default", parsed(BEFORE | rule(when=when)), connect=False)
    assert any("under any name" in problem.message for problem in found) == warned
