"""Plant secrets and personal data wherever they can enter an installation, and look for them."""

import json
from base64 import b64encode
from urllib.parse import quote

import pytest

from tests.notifications.support import Mailpit, slack, webhook
from tests.support.bank import SECRETS
from tests.support.remote import http_client
from tests.support.stack import PASSWORD, Stack
from tests.support.waiting import wait_for

EMAIL = "canary.bird@example.org"
CARD = "4111111111111111"
IBAN = "DE89370400440532013000"
STRAY_TOKEN = "cs_CanaryTokenThatWasNeverIssued0123456789abcd"
HOOK_KEY = "canary-signing-key"
METRICS_TOKEN = "canary-metrics-token"
EVERYTHING = f"{EMAIL} {CARD} {IBAN} {STRAY_TOKEN}"
CALLERS_KEY = "5500005555555559"
ACCOUNT = f"acme-{EMAIL}"


@pytest.fixture
def mailpit(tmp_path):
    with Mailpit(tmp_path) as running:
        yield running


@pytest.fixture
def stack(tmp_path, bank, receiver, mailpit):
    configuration = bank.configuration()
    tools = configuration["targets"]["bank"]["tools"]
    tools["send_payment"]["sensitive"] = ["to"]
    tools["create_note"]["summary"] = "Note ${{ args.text }}"
    configuration["notifications"] = {
        "hook": webhook(receiver),
        "room": slack(digest=0),
        "mail": mailpit.channel(digest=0),
    }
    configuration["audit"] = {
        "siem": receiver.webhook("/siem"),
        "checkpoints": {"every": "1s", "file": str(tmp_path / "checkpoints")},
    }
    with Stack(tmp_path, metrics_token=METRICS_TOKEN) as running:
        secrets = {**SECRETS, "hook": HOOK_KEY, "slack-url": f"{receiver.url}/slack"}
        running.install(configuration, secrets)
        running.cli(
            *("user", "add", "keeper", "--role=approver", "--role=admin", "--password-stdin"),
            "--email=keeper@example.com",
            input=PASSWORD,
        )
        running.serve()
        yield running


def sent_to(receiver, path):
    return "".join(f"{h} {body.decode()}" for p, h, body, _ in receiver.requests if p == path)


def post(person, path, **options):
    headers = {"X-CSRFToken": person.http.cookies["csrftoken"]}
    return person.http.post(person.url + path, headers=headers, **options)


def plant(stack, bank, receiver, mailpit):
    agent, approver = stack.agent(), stack.person()

    def decide(held, decision, *ends):
        operation_id = held["operation_id"]
        wait_for(lambda: operation_id in sent_to(receiver, "/slack"))
        wait_for(lambda: operation_id in mailpit.everything())
        vote = {"decision": decision, "comment": EVERYTHING}
        vote["digest"] = approver.review(operation_id)["digest"]
        assert post(approver, f"/api/v1/operations/{operation_id}/decisions/", json=vote).is_success
        agent.wait(operation_id, *ends)
        assert approver.get(f"/audit/receipts/{operation_id}/").is_success

    agent.result("bank_get_account", {"account": ACCOUNT})
    noted = {"account": ACCOUNT, "text": EVERYTHING, "counterseal_key": CALLERS_KEY}
    decide(agent.call("bank_create_note", **noted), "approve", "verified")
    payment = {"account": ACCOUNT, "to": IBAN, "counterseal_reason": EVERYTHING}
    decide(agent.call("bank_send_payment", cents=1, **payment), "approve", "verified")
    decide(agent.call("bank_send_payment", cents=2, **payment), "reject", "rejected")
    bank.fault("send_payment", "drop_request")
    decide(agent.call("bank_send_payment", cents=3, **payment), "approve", "unknown")

    for tool, arguments, code in [
        (EVERYTHING, {}, "unknown_tool"),
        ("bank_get_account", {"account": IBAN}, "forbidden"),
        ("bank_get_account", {"account": ACCOUNT, EMAIL: CARD}, "invalid_arguments"),
        ("get_operation", {"operation_id": CARD}, "not_found"),
        ("execute_operation", {"handle": STRAY_TOKEN}, "not_found"),
    ]:
        assert agent.call(tool, **arguments)["code"] == code
    with http_client(base_url=stack.url) as stranger:
        headers = {"Authorization": f"Bearer {STRAY_TOKEN}", "X-Request-ID": CARD}
        assert stranger.post(f"/mcp?token={STRAY_TOKEN}", headers=headers).status_code == 401
        assert stranger.get(f"/operations/{IBAN}/x/{EMAIL}").status_code == 404
        stranger.get("/accounts/login/")
        form = {"csrfmiddlewaretoken": stranger.cookies["csrftoken"]}
        stranger.post("/accounts/login/", data={**form, "login": EMAIL, "password": CARD})
    found = post(approver, "/audit/", data={"resource": ACCOUNT}, follow_redirects=True)
    assert "Voted to reject" in found.text
    assert approver.get(f"/api/v1/audit/events/?resource={ACCOUNT}").json()["events"]


def test_nothing_planted_comes_out_anywhere(stack, bank, receiver, mailpit):
    plant(stack, bank, receiver, mailpit)
    assert IBAN in json.dumps(bank.calls()), "it did travel through the gateway"
    export, table, key = stack.batch(
        ["audit", "export"], ["audit", "export", "--format=csv"], ["audit", "public-key"]
    )

    def received(path):
        return sent_to(receiver, path)

    wait_for(lambda: "operation.unknown" in received("/hook"))
    wait_for(lambda: "Outcome unknown" in received("/slack"))
    wait_for(lambda: "Outcome unknown" in mailpit.everything())
    with http_client(headers={"Authorization": f"Bearer {METRICS_TOKEN}"}) as scraper:
        metrics = scraper.get(f"{stack.url}/metrics").text
    wait_for(lambda: json.loads(export.splitlines()[-1])["hash"] in received("/siem"))
    files = [p for p in (stack.folder / "data").rglob("*") if "sqlite3" in p.name]
    outlets = {
        "export": (export, "operation.decided"),
        "CSV": (table, "operation.decided"),
        "SIEM": (received("/siem"), "operation.decided"),
        "webhook": (received("/hook"), "Note [e-mail address]"),
        "Slack": (received("/slack"), "Note [e-mail address]"),
        "e-mail": (mailpit.everything(), "Note [e-mail address]"),
        "metrics": (metrics, "counterseal_"),
        "logs": (stack.logs(), "/operations/"),
        "database": ("".join(p.read_bytes().decode("latin-1") for p in files), "operation.decided"),
    }
    planted = [*EVERYTHING.split(), stack.token, PASSWORD, HOOK_KEY, *SECRETS.values()]
    planted.append(METRICS_TOKEN)
    leaks = []
    for outlet, (text, sign_of_life) in outlets.items():
        assert sign_of_life in text, outlet
        for value in planted:
            spellings = (value, quote(value), b64encode(value.encode()).decode()[:-4])
            leaks += [
                (outlet, line[:300])
                for line in text.splitlines()
                if any(spelling in line for spelling in spellings)
            ]
    assert not leaks
    # A program finds its waiting run by the key, so webhooks carry it, and nothing else does.
    assert [outlet for outlet, (text, _) in outlets.items() if CALLERS_KEY in text] == ["webhook"]

    (stack.folder / "key").write_text(key)
    wait_for((stack.folder / "checkpoints").exists)
    checked = stack.cli("audit", "verify", "--checkpoint", "checkpoints", "--key", "key")
    assert "as the checkpoint signed them" in checked.stdout
