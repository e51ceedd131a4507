"""Push stands in for a channel where the set-up is judged, and it outlasts a restore."""

import json
import re

import pytest

from gateway.console.setup.checklist import Checklist
from tests.audit.helpers import run
from tests.notifications.support import FINANCE, deliver, later
from tests.support.bank import SECRETS
from tests.support.stack import Stack
from tests.support.waiting import wait_for

from .support import Phone


def test_reminders_are_heard_once_one_of_the_rules_approvers_takes_push(phone_of, tmp_path):
    def warns():
        result = run("config", "check", file)
        assert result.exit_code == 0
        return "rules[0].remind: no channel" in result.stderr

    rule = {"name": "finance", **FINANCE, "remind": "1h"}
    (file := tmp_path / "counterseal.yaml").write_text(json.dumps({"version": 1, "rules": [rule]}))
    phone_of("legal-approver"), phone_of("operator")
    assert warns()
    phone_of("approver")
    assert not warns()


def test_the_checklist_counts_an_approvers_push_unless_it_fails(
    gateway, configure, service, phone_of, pay
):
    def done():
        steps = Checklist(gateway.caller("admin")).steps
        return next(step.done for step in steps if step.title == "Set up notifications")

    configure(FINANCE)
    phone_of("operator")
    assert not done()
    phone_of("approver")
    assert done()
    pay()
    for service.status in (503, 201):
        later(minutes=1)
        deliver()
        assert done() == (service.status == 201)


@pytest.mark.extended
def test_a_device_is_reached_with_the_same_key_after_a_rotation_and_a_restore(
    bank, service, tmp_path
):
    backup, phone = tmp_path / "backup.tar.gz", Phone(service)
    with Stack(tmp_path, push_allow="127.0.0.1/32") as stack:
        stack.install(bank.configuration(), SECRETS)
        web, person = stack.web(), stack.person()
        key = re.search(r'data-public-key="([^"]+)"', person.get("/devices/").text)[1]
        form = {**phone.fields, "csrfmiddlewaretoken": person.http.cookies["csrftoken"]}
        person.http.post(f"{stack.url}/devices/subscribe/", data=form).raise_for_status()
        web.kill()
        stack.batch(["keys", "rotate"], ["backup", "create", backup])

        stack.environment["COUNTERSEAL_DATA_DIR"] = str(tmp_path / "restored")
        stack.cli("backup", "restore", backup)
        stack.cli("restore", "writes")
        stack.serve()
        stack.agent().call("bank_send_payment", account="acme-1", to="roofer", cents=250)
        wait_for(lambda: phone.requests)
    assert phone.take()[0]["title"] == "Approval needed"
    assert phone.requests[0][0]["Authorization"].endswith(f",k={key}")
