"""The world moves between the preview and the run. Only the approved effect may commit."""

import time

import pytest

from gateway.operations.actions import recheck
from gateway.operations.upstream import observing
from tests.support.waiting import wait_for

MEANWHILE = {
    "one more row": (
        "DELETE FROM customers WHERE id = 2",
        "INSERT INTO orders (customer_id, total) VALUES (2, 1)",
    ),
    "another row, and the same count": (
        "DELETE FROM orders WHERE total = 9.50",
        "UPDATE orders SET total = 29.50 - total WHERE customer_id = 2",
    ),
    "another value before": (
        "UPDATE notes SET body = 'new' WHERE id = 1",
        "UPDATE notes SET body = 'theirs' WHERE id = 1",
    ),
    "another value in a cascaded row": (
        "DELETE FROM customers WHERE id = 1",
        "UPDATE orders SET total = 0 WHERE id = 400",
    ),
    "another value after": (
        "UPDATE notes SET body = (SELECT name FROM customers WHERE id = 3) WHERE id = 1",
        "UPDATE customers SET name = 'Other' WHERE id = 3",
    ),
    "another value inserted": (
        "INSERT INTO notes (body) SELECT name FROM customers WHERE id = 3",
        "UPDATE customers SET name = 'Other' WHERE id = 3",
    ),
    "an insert that has become an update": (
        "INSERT INTO notes VALUES (50, 'a') ON CONFLICT (id) DO UPDATE SET body = 'a'",
        "INSERT INTO notes VALUES (50, 'theirs')",
    ),
    "a row where there was none": (
        "DELETE FROM notes WHERE id > 20",
        "INSERT INTO notes (body) VALUES ('theirs')",
    ),
    "a new trigger": (
        "UPDATE customers SET name = 'x' WHERE id = 3",
        """CREATE FUNCTION purge() RETURNS trigger SECURITY DEFINER LANGUAGE plpgsql
        AS 'BEGIN TRUNCATE notes; RETURN NULL; END';
        CREATE TRIGGER purge AFTER UPDATE ON customers EXECUTE FUNCTION purge()""",
    ),
    "a new column": ("DELETE FROM notes WHERE id = 1", "ALTER TABLE notes ADD owner text"),
    "more rows than the limit": (
        "DELETE FROM notes WHERE id > 19",
        "INSERT INTO notes (body) SELECT 'x' FROM generate_series(1, 10001)",
    ),
}


@pytest.mark.parametrize("case", MEANWHILE)
def test_a_different_effect_is_rolled_back_as_stale(desk, shop, case):
    ours, theirs = MEANWHILE[case]
    held = desk.held(ours)
    shop.sql(theirs)
    before = shop.contents()

    done = desk.approve(held)

    assert (done["status"], done["executed"], done["code"]) == ("stale", "no", "state_changed")
    assert shop.contents() == before
    assert "rolled back" in desk.page(held)


def test_a_change_to_other_rows_is_no_reason_to_stop(desk, shop):
    held = desk.held("DELETE FROM customers WHERE id = 1")
    shop.sql("UPDATE orders SET total = 5 WHERE customer_id = 2; UPDATE customers SET name = name")
    shop.sql("VACUUM FULL orders")

    assert desk.approve(held)["status"] == "verified"


def test_values_that_differ_on_each_run_are_marked_and_do_not_count(desk, shop):
    shop.create("""
        CREATE TABLE t (id serial PRIMARY KEY, token uuid DEFAULT gen_random_uuid(), n int,
            at timestamptz DEFAULT now(), coarse timestamp(0) DEFAULT now(), touched timestamp(0),
            unix int, due date, draw int);
        CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN NEW.touched = now(); RETURN NEW; END';
        CREATE TRIGGER touch BEFORE INSERT OR UPDATE ON t FOR EACH ROW EXECUTE FUNCTION touch();
        INSERT INTO t (n, coarse) SELECT 1, '2020-01-01' FROM generate_series(1, 30);
    """)
    inserting = desk.held(
        "INSERT INTO t (n, unix, due) VALUES (7, extract(epoch FROM now()), "
        "'2020-01-01'), (7, 0, NULL)"
    )
    updating = desk.held("UPDATE t SET n = 2, at = now(), draw = random() * 3 WHERE n = 1")

    new, changed = (desk.tables(each)["public.t"]["rows"][0] for each in (inserting, updating))
    assert new["varies"] == ["id", "token", "at", "coarse", "touched", "unix"]
    assert changed["varies"] == ["at", "touched", "draw"]
    assert "Differs on each run" in desk.page(inserting)
    time.sleep(1.1)
    assert [desk.approve(each)["status"] for each in (inserting, updating)] == ["verified"] * 2
    real = desk.tables(inserting)["public.t"]["rows"][0]["after"]["id"]
    assert int(real) == shop.value("SELECT min(id) FROM t WHERE n = 7")


def test_rows_chosen_by_chance_are_refused(desk, shop):
    reply = desk.ask("UPDATE orders SET total = 0 WHERE random() < 0.5")

    assert (reply.status, shop.count("orders WHERE total = 0")) == ("denied", 0)
    assert "different rows" in reply.envelope["reason"]


@pytest.mark.parametrize(
    ("ending", "status", "body"), [("commit", "stale", "theirs"), ("rollback", "verified", "ours")]
)
def test_a_writer_that_holds_the_row_is_waited_for(desk, shop, gateway, ending, status, body):
    held = desk.held("UPDATE notes SET body = 'ours' WHERE id = 1")
    with shop.connect() as other:
        other.execute("UPDATE notes SET body = 'theirs' WHERE id = 1")
        gateway.approve(held)
        wait_for(lambda: shop.count("pg_stat_activity WHERE wait_event_type = 'Lock'"))
        getattr(other, ending)()

    assert gateway.settled(held)["status"] == status
    assert shop.value("SELECT body FROM notes WHERE id = 1") == body


def test_a_lock_that_lasts_delays_the_run_and_refuses_a_rehearsal(desk, shop, gateway, monkeypatch):
    monkeypatch.setattr("gateway.connectors.postgresql.session.LOCK_WAIT_SECONDS", 0.2)
    held = desk.held("UPDATE notes SET body = 'ours' WHERE id = 1")
    with shop.connect() as other:
        other.execute("SELECT FROM notes FOR UPDATE")
        gateway.approve(held)
        wait_for(lambda: "held a lock" in (desk.agent.get(held)["reason"] or ""))
        busy = desk.ask("DELETE FROM notes WHERE id = 2")

    assert (busy.code, busy.id) == ("target_unavailable", None)
    assert gateway.settled(held)["status"] == "verified"


def test_an_error_at_the_run_fails_it_whole(desk, shop):
    held = desk.held("DELETE FROM notes; INSERT INTO customers (name, email) VALUES ('a', 'a@x')")
    shop.sql("INSERT INTO customers (name, email) VALUES ('first', 'a@x')")

    done = desk.approve(held)

    assert (done["status"], done["executed"], shop.count("notes")) == ("failed", "no", 20)
    assert "customers_email_key" in done["result"]["content"][0]["text"]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("DELETE FROM notes WHERE id < 3", "INSERT INTO notes VALUES (1, 'back')"),
        ("UPDATE notes SET body = 'ours'", "UPDATE notes SET body = 'theirs' WHERE id = 9"),
        ("INSERT INTO notes VALUES (50, 'ours')", "DELETE FROM notes WHERE id = 50"),
    ],
)
def test_rows_that_are_not_found_as_committed_are_a_mismatch(desk, shop, monkeypatch, ours, theirs):
    read_back, pending = observing.read_back, [theirs]

    def overtaken(*arguments):
        while pending:
            shop.sql(pending.pop())
        return read_back(*arguments)

    monkeypatch.setattr(observing, "read_back", overtaken)

    done = desk.approve(desk.held(ours))

    assert (done["status"], done["observed"]["public.notes"]["not as committed"]) == ("mismatch", 1)


def test_rows_that_are_put_back_verify_when_checked_again(desk, shop, gateway, monkeypatch):
    read_back, pending = observing.read_back, ["UPDATE notes SET body = 'theirs' WHERE id = 9"]

    def overtaken(*arguments):
        while pending:
            shop.sql(pending.pop())
        return read_back(*arguments)

    monkeypatch.setattr(observing, "read_back", overtaken)
    done = desk.approve(desk.held("UPDATE notes SET body = 'ours'"))
    approver = gateway.caller("approver")
    assert recheck.recheck(approver, done["operation_id"]).status == "mismatch"

    shop.sql("UPDATE notes SET body = 'ours' WHERE id = 9")

    assert recheck.recheck(approver, done["operation_id"]).status == "verified"


def test_another_database_behind_the_same_secret_gets_nothing(desk, shop, gateway, postgresql):
    from gateway.operations.setup import secrets

    from .shop import Shop

    held, twin = desk.held("DELETE FROM notes"), Shop(postgresql)
    secrets.store("default", "shop-dsn", twin.dsn(), actor="host")

    assert desk.approve(held)["status"] == "stale"
    assert (shop.count("notes"), twin.count("notes")) == (20, 20)


@pytest.mark.parametrize(
    ("body", "assignment"),
    [
        ("NEW.epoch = extract(epoch FROM now())", "body = 'x'"),
        ("INSERT INTO log VALUES (to_jsonb(NEW))", "at = now()"),
        ("NEW.at = now()", "at = '2020-01-01'"),
    ],
)
def test_a_time_in_whole_seconds_that_a_trigger_writes_is_not_stale(desk, shop, body, assignment):
    shop.create(f"""
        ALTER TABLE notes ADD at timestamp(0), ADD epoch bigint; CREATE TABLE log (line jsonb);
        CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql
            AS $$ BEGIN {body}; RETURN NEW; END $$;
        CREATE TRIGGER stamp BEFORE UPDATE ON notes FOR EACH ROW EXECUTE FUNCTION stamp();
    """)
    held = desk.held(f"UPDATE notes SET {assignment} WHERE id = 1")

    shop.sql("SELECT pg_sleep(1)")

    assert desk.approve(held)["status"] == "verified"
