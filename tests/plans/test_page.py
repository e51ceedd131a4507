from django.db import connection
from django.test.utils import CaptureQueriesContext

from gateway.operations.control import retention

from .steps import limit, pay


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
