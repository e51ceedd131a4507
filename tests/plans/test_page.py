import re

from django.db import connection
from django.test.utils import CaptureQueriesContext

from gateway.operations.control import after_restore, retention
from tests.notifications.support import deliver, posted, webhook

from .steps import limit, pay, statuses


def test_a_long_plan_takes_no_more_queries_than_a_short_one(gateway, configure, submit):
    configure()
    browser, counts = gateway.client("approver"), []
    for size in (2, 2, 20):
        plan = submit(*(limit(len(counts), account=f"acme-{n}") for n in range(size)))
        with CaptureQueriesContext(connection) as queries:
            assert browser.get(f"/operations/{plan.id}/").status_code == 200
        counts.append(len(queries))

    assert counts[2] <= counts[1]


def test_every_page_opens_for_a_plan_and_its_steps_also_when_erased(gateway, configure, run):
    configure()
    done = run(limit(), pay(), on_failure="undo")
    ids = [done["operation_id"], done["steps"][0]["inverse"]["operation_id"]]
    ids += [each["operation_id"] for each in done["steps"]]
    paths = [f"/{page}/{pk}/" for pk in ids for page in ("operations", "audit/receipts")]
    browser = gateway.client("admin")

    def texts():
        pages = [browser.get(path) for path in (*paths, "/history/", "/insights/", "/audit/")]
        assert {page.status_code for page in pages} == {200}
        return "".join(page.text for page in pages)

    assert "roofer" in texts()
    retention.erase("default", [done["operation_id"]], actor="host", what="operation")
    assert "roofer" not in texts()


def test_two_answers_from_one_page_settle_one_step(gateway, configure, submit, agent):
    configure()
    plan = submit(limit(), pay())
    after_restore.begin("default")
    browser = gateway.client("approver")
    page = browser.get(f"/operations/{plan.id}/").text
    (address,) = re.findall(r'action="([^"]*/settle/[^"]*)"', page)

    first, _ = (browser.post(address, {"ran": "yes"}) for _ in range(2))

    assert "This is about step 1." in page
    assert plan.id in first.url
    assert statuses(agent.get(plan.id)) == ["unverified", "unknown"]


def test_a_step_is_rejected_over_rest(gateway, configure, submit):
    configure()
    address = f"/api/v1/operations/{submit(limit(), pay()).id}/"
    browser = gateway.client("approver")
    shown = browser.get(address).json()

    decision = {"decision": "reject", "digest": shown["digest"], "step": 2}
    told = browser.post(f"{address}decisions/", decision, content_type="application/json").json()

    assert (len(shown["preview"]["steps"]), statuses(told)) == (2, ["cancelled", "rejected"])


def test_the_step_chosen_is_the_one_rejected_though_ids_are_other_numbers(
    gateway, configure, submit, agent
):
    configure()
    plan = submit(limit(id="0"), pay(id="1"))
    browser, digest = gateway.client("approver"), gateway.operation(plan.id).digest
    page = browser.get(f"/operations/{plan.id}/").text
    (chosen,) = re.findall(r'value="(\w+)">If rejected, about step 1', page)

    form = {"decision": "reject", "digest": digest, "step": chosen}
    browser.post(f"/operations/{plan.id}/decide/", form)

    assert statuses(agent.get(plan.id)) == ["rejected", "cancelled"]


def test_one_message_asks_and_one_reports_and_nothing_shows_a_sensitive_value(
    gateway, configure, run, receiver
):
    sensitive = {"send_payment": {"sensitive": ["to"]}}
    configure(contracts=sensitive, notifications={"hook": webhook(receiver)})
    done = run(pay(), limit(), title="Pay the roofer", counterseal_reason="The roofer asked")
    deliver()

    sent, browser, pk = posted(receiver, "/hook"), gateway.client("admin"), done["operation_id"]
    paths = (f"/{page}/{pk}/" for page in ("operations", "audit/receipts", "api/v1/operations"))
    assert [each["type"] for each in sent] == ["operation.request", "operation.outcome"]
    assert "roofer" not in f"{sent} {done} {[browser.get(path).text for path in paths]}"
