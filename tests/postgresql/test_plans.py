"""Statements as the steps of a plan."""

import pytest

from gateway.operations.reports import receipts
from gateway.operations.reports.plans import preview
from tests.plans.steps import inverses, result_of, statuses

RETURNED = result_of("1", "/statements/0/rows/0/0")
CUSTOMER = "INSERT INTO customers (id, name) VALUES (70, 'New') RETURNING id"
ORDER = "INSERT INTO orders (customer_id, total) VALUES ($1, 5)"


def sql(text, *params):
    return {"tool": "db_execute", "arguments": {"sql": text, "params": list(params)}}


def submit(desk, *steps, title="Tidy up", **more):
    return desk.agent.call("submit_plan", title=title, steps=list(steps), **more)


def run(desk, *steps, **more):
    plan = submit(desk, *steps, **more)
    assert plan.status == "pending", plan
    return desk.approve(plan.id)


@pytest.mark.parametrize("customer", [70, RETURNED])
def test_a_row_and_one_that_refers_to_it_are_inserted_and_undone(desk, shop, customer):
    before = shop.contents()

    done = run(desk, sql(CUSTOMER), sql(ORDER, customer))

    assert (done["status"], shop.count("orders WHERE customer_id = 70")) == ("verified", 1)
    desk.undo(done["operation_id"])
    assert shop.contents() == before


def test_what_no_earlier_step_can_put_right_is_refused_at_once(desk):
    negative = "UPDATE orders SET total = -1 WHERE id = 1"

    assert submit(desk, sql(ORDER, 70), sql(CUSTOMER)).code == "invalid_arguments"
    assert submit(desk, sql(CUSTOMER), sql(negative)).code == "invalid_arguments"


def test_an_undo_takes_along_no_row_that_someone_else_added(desk, shop):
    done = run(desk, sql(CUSTOMER), sql(ORDER, 70))
    shop.sql("INSERT INTO orders (customer_id, total) VALUES (70, 99)")

    undone = desk.approve(desk.file_undo(done["operation_id"]))

    assert statuses(undone) == ["verified", "stale"]
    assert shop.value("SELECT total FROM orders WHERE customer_id = 70") == 99


def test_rows_are_changed_after_their_tables_schema(desk, shop):
    shop.hand_over("notes")

    done = run(
        desk,
        sql("ALTER TABLE notes ADD seen int"),
        sql("UPDATE notes SET body = 'x' WHERE id = 2"),
        sql("UPDATE notes SET seen = 1 WHERE id = 3"),
    )

    assert statuses(done) == ["unverified", "verified", "verified"]


def test_a_trifling_step_does_not_hide_how_much_the_next_one_changes(bare_desk, shop):
    many = {"when": "effect != null && effect.rows > 100", "then": "approve"}
    desk = bare_desk.install(rules=[{**many, "approvers": ["legal"]}])
    one, every = "UPDATE orders SET total = 3 WHERE id = 1", "UPDATE orders SET total = 0"

    plan = submit(desk, sql(one), sql(every))

    assert "Updates 439 rows in orders" in desk.page(plan.id)
    done = desk.approve(plan.id)
    assert (done["code"], shop.count("orders WHERE total = 0")) == ("rules_changed", 0)


def test_on_failure_the_rows_are_put_back(desk, shop):
    before = shop.contents()

    done = run(
        desk,
        sql("UPDATE notes SET body = 'a' WHERE id = 1"),
        sql(CUSTOMER),
        sql(ORDER, result_of("2", "/nothing")),
        on_failure="undo",
    )

    assert (done["status"], inverses(done)) == ("stopped", ["verified", "verified", None])
    assert shop.contents() == before


def test_sensitive_values_are_masked_in_steps_that_have_no_preview(bare_desk, shop, gateway):
    desk = bare_desk.install(sensitive=["customers.card"])
    plan = submit(
        desk,
        sql("UPDATE customers SET card = $1 WHERE id = 2 RETURNING id", "5500-1111"),
        sql("UPDATE customers SET name = 'Renamed' WHERE id = 1"),
        sql("UPDATE customers SET card = '5500-2222' WHERE id = 2"),
        sql("UPDATE customers SET card = $1 WHERE id = $2", "5500-3333", RETURNED),
        sql("INSERT INTO customers VALUES ($1 + 80, 'N', NULL, '5500-4444')", RETURNED),
        sql("UPDATE customers SET name = 'In plain sight' WHERE id = $1", RETURNED),
        title="Card 5500-3333",
        on_failure="undo",
    )
    approver = gateway.caller("approver")

    def shown():
        receipt = receipts.issue(approver, plan.id, form="json")
        fields = preview(approver, gateway.operation(plan.id))
        return f"{desk.page(plan.id)} {receipt.text} {fields} {desk.agent.get(plan.id)}"

    waiting = shown()
    assert desk.approve(plan.id)["status"] == "verified"

    for text in (waiting, shown()):
        assert ("5500-" in text, "4111-000" in text, "In plain sight" in text) == (
            False,
            False,
            True,
        )
    assert shop.value("SELECT card FROM customers WHERE id = 2") == "5500-3333"


def test_a_masked_column_is_not_passed_on(bare_desk, shop):
    desk = bare_desk.install(sensitive=["customers.card"])

    done = run(
        desk,
        sql("UPDATE customers SET name = 'x' WHERE id = 1 RETURNING card"),
        sql("INSERT INTO notes (body) VALUES ($1)", RETURNED),
    )

    assert (done["code"], shop.count("notes")) == ("invalid_arguments", 20)
