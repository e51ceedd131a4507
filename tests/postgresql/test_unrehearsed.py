"""What is refused, and what is held without a rehearsal."""

import pytest

from gateway.connectors.postgresql import ddl, statements
from gateway.operations.execution import guarded

from .shop import CLASSES


def test_what_is_refused_or_rejected_asks_nobody_and_changes_nothing(desk, shop, gateway):
    shop.create("""CREATE TABLE late (id int PRIMARY KEY, note int REFERENCES notes
        DEFERRABLE INITIALLY DEFERRED)""")
    before = shop.contents()
    for sql, words in {
        "BEGIN; DELETE FROM notes; COMMIT": "Transaction control",
        "DELETE FROM notes; COMMIT": "Transaction control",
        "DELETE FROM notes; END": "Transaction control",
        "SAVEPOINT a": "Transaction control",
        "COPY notes FROM STDIN": "COPY is refused",
        "DO $$ BEGIN DELETE FROM notes; END $$": "DO is refused",
        "SET ROLE counterseal": "SET and RESET",
        "UPDATE notes SET body = set_config('role', 'none', true)": "set_config",
        "EXPLAIN ANALYZE DELETE FROM notes": "Use query",
        "SELECT * FROM notes": "Use query",
        "LOCK notes": "about a session",
        "VACUUM notes": "cannot run in a transaction",
        "CREATE INDEX CONCURRENTLY ON notes (body)": "cannot run in a transaction",
        "DELETE FROM notes; DROP TABLE orders": "Send this alone",
        " -- nothing": "no statement",
        "DELETE notes": "syntax error",
        "DELETE FROM nothing": 'relation "nothing" does not exist',
        "UPDATE orders SET total = -1 WHERE id = 1": "orders_total_check",
        "DELETE FROM notes; INSERT INTO customers VALUES (1, 'twin')": "(id)=(1) already exists",
        "INSERT INTO late VALUES (1, 999)": "late_note_fkey",
    }.items():
        reply = desk.ask(sql)
        assert (reply.status, reply.id) == ("denied", None), sql
        assert words in reply.envelope["reason"], sql
    assert shop.contents() == before
    assert not gateway.events(kind="operation.filed")


def test_too_many_rows_are_refused_before_any_is_changed(bare_desk, shop):
    # A sequence is not rolled back, so it counts the rows that were touched.
    shop.create("""CREATE SEQUENCE touched; CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN PERFORM nextval('touched'); RETURN coalesce(NEW, OLD); END $$;
        CREATE TRIGGER touch BEFORE INSERT OR UPDATE OR DELETE ON orders
        FOR EACH ROW EXECUTE FUNCTION touch()""")
    desk = bare_desk.install(max_rows=437)

    for sql in [
        "UPDATE orders SET total = 0",
        "DELETE FROM customers WHERE id = 1",
        "UPDATE customers SET id = 99 WHERE id = 1",
        "WITH gone AS (DELETE FROM orders RETURNING 1) SELECT count(*) FROM gone",
        "INSERT INTO orders (customer_id, total) SELECT 1, 1 FROM generate_series(1, 1000)",
    ]:
        reply = desk.ask(sql)
        assert (reply.code, "437 rows" in reply.envelope["reason"]) == ("limit_exceeded", True), sql

    assert shop.value("SELECT is_called FROM touched") is False
    assert desk.held("DELETE FROM orders WHERE customer_id = 1")


def test_ddl_is_held_with_what_the_catalog_knows(desk, shop):
    shop.create("CREATE VIEW names AS SELECT name FROM customers")
    shop.hand_over("customers")

    held = desk.held("ALTER TABLE customers DROP card")

    seen, page = desk.review(held), desk.page(held)
    assert (seen.klass, seen.summary) == (
        "destructive",
        "Runs ALTER TABLE on customers, unrehearsed",
    )
    for words in (
        "could lock others out",
        "ACCESS EXCLUSIVE",
        "about 3 rows",
        "public.orders",
        "public.names",
    ):
        assert words in page
    assert shop.count("customers WHERE card IS NOT NULL") == 2
    assert desk.approve(held)["status"] == "unverified"
    assert shop.sql("SELECT * FROM customers WHERE id = 3") == [(3, "Crux", None)]
    assert desk.ask("ALTER TABLE customers DROP card").id == held


def test_a_cascade_of_ddl_names_its_victims_and_a_new_one_makes_it_stale(desk, shop):
    shop.hand_over("customers", "orders")
    held = desk.held("TRUNCATE customers CASCADE")
    assert desk.review(held).resources == ["public.customers", "public.orders"]

    shop.create(
        "CREATE TABLE vault.lines (o int REFERENCES orders); INSERT INTO vault.lines VALUES (1)"
    )

    assert desk.approve(held)["status"] == "stale"
    assert (shop.count("orders"), shop.count("vault.lines")) == (439, 1)
    assert desk.ask("TRUNCATE customers CASCADE").code == "forbidden"


def test_ddl_keeps_to_the_grant(desk):
    for sql in [
        "DROP TABLE vault.secrets",
        "DROP TABLE notes, vault.secrets",
        "DROP INDEX vault.secrets_pkey",
        "COMMENT ON COLUMN vault.secrets.value IS 'x'",
        "ALTER TABLE notes SET SCHEMA vault",
        "CREATE VIEW peephole AS TABLE vault.secrets",
        "SELECT * INTO loot FROM vault.secrets",
        "CREATE TABLE loot AS SELECT table_to_xml('vault.secrets', true, true, '')",
        "UPDATE notes SET body = table_to_xml('vault.secrets', true, true, '')",
        "DROP SCHEMA vault CASCADE",
        "GRANT ALL ON ALL TABLES IN SCHEMA vault TO PUBLIC",
        "CREATE FUNCTION f() RETURNS int LANGUAGE sql AS 'SELECT 1'",
    ]:
        assert desk.ask(sql).code == "forbidden", sql


def test_ddl_that_the_server_refuses_fails(desk, shop):
    done = desk.approve(desk.held("DROP TABLE notes"))

    assert (done["status"], shop.count("notes")) == ("failed", 20)
    assert "must be owner" in done["result"]["content"][0]["text"]


OUTSIDE = """
    CREATE SEQUENCE mails;
    CREATE FUNCTION mail() RETURNS int8 LANGUAGE sql AS $$ SELECT nextval('mails') $$;
    CREATE PROCEDURE mail_all() LANGUAGE sql AS 'SELECT mail()';
    CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS
        'BEGIN PERFORM mail(); RETURN NULL; END';
    CREATE TRIGGER tell AFTER DELETE ON orders FOR EACH ROW EXECUTE FUNCTION tell();
"""


@pytest.mark.parametrize(
    ("options", "sql", "why"),
    [
        ({}, "UPDATE notes SET body = mail() WHERE id = 1", "public.mail, which is not known"),
        ({}, "CALL mail_all()", "public.mail_all, which is not known"),
        ({"rehearse": False}, "DELETE FROM orders WHERE id = 1", "for this database"),
        (
            {"tables": {"orders": {"rehearse": False}}},
            "WITH c AS (DELETE FROM customers WHERE id = 3) DELETE FROM orders WHERE id = 1",
            "for public.orders",
        ),
    ],
)
def test_what_may_reach_outside_runs_once_and_only_after_approval(
    bare_desk, shop, options, sql, why
):
    shop.create(OUTSIDE)
    desk = bare_desk.install(rules=[{"when": "true", "then": "allow"}], **options)

    held = desk.held(sql)

    assert (desk.review(held).klass, why in desk.page(held)) == ("destructive", True)
    assert shop.value("SELECT is_called FROM mails") is False
    assert desk.approve(held)["status"] == "unverified"
    assert shop.sql("SELECT last_value, is_called FROM mails") == [(1, True)]


def test_a_cascade_into_a_table_that_is_not_rehearsed_is_not_rehearsed(bare_desk, shop):
    shop.create(OUTSIDE)
    desk = bare_desk.install(tables={"public.orders": {"rehearse": False}})

    seen = desk.review(desk.held("DELETE FROM customers WHERE id = 2"))

    assert (seen.effect["source"], seen.resources) == (
        "catalog",
        ["public.customers", "public.orders"],
    )
    assert shop.value("SELECT is_called FROM mails") is False
    assert desk.review(desk.held("UPDATE customers SET name = 'x'")).effect["source"] == "rehearsal"


def test_a_foreign_table_is_not_rehearsed(desk, shop):
    shop.create("""CREATE FOREIGN DATA WRAPPER nowhere; CREATE SERVER far FOREIGN DATA
        WRAPPER nowhere;
        CREATE FOREIGN TABLE remote (id int) SERVER far""")

    for sql in ("DELETE FROM remote", "DELETE FROM notes WHERE id IN (TABLE remote)"):
        assert "public.remote is a foreign table" in desk.page(desk.held(sql))


def test_a_trigger_that_truncates_is_not_shown_as_a_few_rows(desk, shop):
    shop.create("""CREATE FUNCTION purge() RETURNS trigger SECURITY DEFINER LANGUAGE plpgsql
        AS 'BEGIN TRUNCATE notes; RETURN NULL; END';
        CREATE TRIGGER purge AFTER UPDATE ON customers EXECUTE FUNCTION purge()""")

    held = desk.held("UPDATE customers SET name = 'x' WHERE id = 3")

    seen = desk.review(held)
    assert (seen.klass, "public.notes" in seen.resources) == ("destructive", True)
    assert "truncates" in desk.page(held)
    assert (desk.approve(held)["status"], shop.count("notes")) == ("unverified", 0)


def test_a_server_that_counts_no_rows_is_not_believed(bare_desk, shop):
    shop.sql(f"ALTER ROLE {shop.role} SET track_counts = off")
    desk = bare_desk.install(grants=[(CLASSES, ["*"])])

    assert "track_counts" in desk.page(desk.held("DELETE FROM notes"))


def test_the_lock_that_is_named_is_the_one_that_the_server_takes(shop):
    shop.sql("CREATE MATERIALIZED VIEW m AS TABLE notes; CREATE UNIQUE INDEX ON m (id)")
    tables = shop.value(
        "SELECT array_agg(oid) FROM pg_class WHERE relname IN ('notes', 'm', 'orders')"
    )
    modes = {mode.title().replace(" ", "") + "Lock": mode for mode in ddl.LOCKS if mode}
    for sql in [
        "ALTER TABLE notes ADD n int",
        "ALTER TABLE notes ALTER body SET STATISTICS 10",
        "ALTER TABLE notes ADD FOREIGN KEY (id) REFERENCES orders",
        "ALTER TABLE notes DISABLE TRIGGER USER, ALTER body SET (n_distinct = 1)",
        "CREATE INDEX ON notes (body)",
        "CREATE TABLE t (n int REFERENCES notes)",
        "CREATE TABLE t () INHERITS (notes)",
        "CREATE TABLE t AS TABLE notes",
        "CREATE VIEW v AS TABLE notes",
        "COMMENT ON TABLE notes IS 'x'",
        "GRANT SELECT ON notes TO PUBLIC",
        "REFRESH MATERIALIZED VIEW CONCURRENTLY m",
        "ANALYZE notes",
        "TRUNCATE notes",
        "DROP INDEX orders_customer_id_idx",
    ]:
        with shop.connect() as connection, connection.transaction(force_rollback=True):
            connection.execute(sql)
            held = "SELECT mode FROM pg_locks WHERE pid = pg_backend_pid() AND relation = ANY(%s)"
            taken = [modes.get(mode, "") for (mode,) in connection.execute(held, [tables])]
        assert ddl.lock(statements.parse(sql)[0]) == max(["", *taken], key=[*ddl.LOCKS].index), sql


def test_what_reached_outside_is_not_run_again_when_recording_it_takes_too_long(
    desk, shop, monkeypatch
):
    shop.create(OUTSIDE)
    record, calls = guarded._record, []

    def slow_the_second_time(*arguments):
        calls.append(arguments)
        if len(calls) == 2:
            raise TimeoutError
        record(*arguments)

    monkeypatch.setattr(guarded, "_record", slow_the_second_time)

    done = desk.approve(desk.held("CALL mail_all()"))

    assert (done["status"], shop.value("SELECT last_value FROM mails")) == ("failed", 1)
    assert "stays done" in done["result"]["content"][0]["text"]


@pytest.mark.parametrize(
    "sql",
    [
        "CREATE TABLE loot AS SELECT * FROM outer_pane",
        "CREATE MATERIALIZED VIEW loot AS SELECT * FROM pane",
        "SELECT * INTO loot FROM plain",
        "CREATE TABLE loot AS SELECT peek()",
    ],
)
def test_a_table_is_not_filled_from_one_outside_the_grant(bare_desk, shop, sql):
    shop.create("""
        CREATE VIEW pane AS SELECT * FROM vault.secrets; CREATE VIEW outer_pane AS TABLE pane;
        CREATE TABLE plain (value text); CREATE TABLE vault.heir () INHERITS (plain);
        CREATE FUNCTION peek() RETURNS text LANGUAGE sql AS 'SELECT min(value) FROM vault.secrets';
    """)
    desk = bare_desk.install(functions={"public.peek": ["vault.secrets"]})

    assert desk.ask(sql).envelope["code"] == "forbidden"
    assert desk.ask("CREATE TABLE copy AS SELECT * FROM notes").status == "pending"


def test_a_table_is_not_filled_from_the_statistics(bare_desk):
    desk = bare_desk.install(grants=[(CLASSES, ["*"])])

    refused = desk.ask("CREATE TABLE loot AS SELECT attname FROM pg_stats")

    assert "is not read for anyone" in refused.envelope["reason"]
