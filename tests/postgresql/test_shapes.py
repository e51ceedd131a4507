"""Tables as they really are. Each change is shown, committed, verified and undone."""

import pytest

CASES = {
    "a composite key, and names that need quotes": (
        """CREATE SCHEMA "Läger"; CREATE TABLE "Läger"."Pos ""1"" %s" ("région" text, "N°" int,
            "select" text, t int, PRIMARY KEY ("N°", "région"));
        INSERT INTO "Läger"."Pos ""1"" %s" VALUES ('東', 1, 'a', 1), ('西', 1, 'b', 1),
            ('東', 2, '', 1)""",
        """UPDATE "Läger"."Pos ""1"" %s" SET "select" = NULL WHERE "région" = '東';
        DELETE FROM "Läger"."Pos ""1"" %s" p WHERE p."select" = 'b' """,
        'Deletes 1 row in Läger."Pos ""1"" %s"; updates 2 rows in Läger."Pos ""1"" %s"',
    ),
    "a unique index for a key": (
        "CREATE TABLE t (a int NOT NULL UNIQUE, b text); INSERT INTO t VALUES (1, 'x'), (2, 'y')",
        "UPDATE t SET b = 'z'",
        "Updates 2 rows in t",
    ),
    "a key that changes, and cascades": (
        "SELECT",
        "UPDATE customers SET id = 50 WHERE id = 2",
        "Updates 1 row in customers and 2 in orders",
    ),
    "a cascade that changes the children's keys": (
        """CREATE TABLE p (id int PRIMARY KEY); INSERT INTO p VALUES (1), (2);
        CREATE TABLE c (p int REFERENCES p ON UPDATE CASCADE, n int, PRIMARY KEY (p, n));
        INSERT INTO c VALUES (1, 1), (1, 2), (2, 1)""",
        "UPDATE p SET id = id + 10",
        "Updates 2 rows in p and 3 in c",
    ),
    "SET NULL, and a table that refers to itself": (
        """CREATE TABLE t (id int PRIMARY KEY, up int REFERENCES t ON DELETE CASCADE);
        CREATE TABLE r (id int PRIMARY KEY, t int REFERENCES t ON DELETE SET NULL);
        INSERT INTO t VALUES (1, NULL), (2, 1), (3, 2), (4, NULL); INSERT INTO r VALUES
            (1, 3), (2, 4)""",
        "DELETE FROM t WHERE id = 1",
        "Deletes 3 rows in t; updates 1 row in r",
    ),
    "partitions, with a row that moves": (
        """CREATE TABLE t (id int, zone text, n int, PRIMARY KEY (id, zone)) PARTITION
            BY LIST (zone);
        CREATE TABLE t_a PARTITION OF t FOR VALUES IN ('a'); CREATE TABLE t_b PARTITION
            OF t DEFAULT;
        INSERT INTO t VALUES (1, 'a', 1), (2, 'a', 2), (3, 'b', 3)""",
        "UPDATE t SET zone = 'b', n = n + 1",
        "Updates 3 rows in t",
    ),
    "a partition by its own name": (
        """CREATE TABLE t (id int PRIMARY KEY) PARTITION BY RANGE (id);
        CREATE TABLE t_all PARTITION OF t DEFAULT; INSERT INTO t VALUES (1), (2);
        CREATE TABLE c (id int PRIMARY KEY REFERENCES t ON DELETE CASCADE); INSERT INTO
            c VALUES (2)""",
        "DELETE FROM t_all WHERE id = 2",
        "Deletes 1 row in t and 1 in c",
    ),
    "inheritance": (
        """CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 1);
        CREATE TABLE u (more text, PRIMARY KEY (id)) INHERITS (t); INSERT INTO u VALUES
            (1, 2, 'x')""",
        "DELETE FROM t",
        "Deletes 1 row in t and 1 in u",
    ),
    "an upsert": (
        "SELECT",
        """INSERT INTO customers (name, email) VALUES ('New', 'new@example.com'),
        ('Acme Ltd', 'acme@example.com') ON CONFLICT (email) DO UPDATE SET name = excluded.name""",
        "Updates 1 row in customers; inserts 1 row in customers",
    ),
    "MERGE": (
        "SELECT",
        """MERGE INTO notes n USING (VALUES (1, 'a'), (2, NULL), (99, 'c')) v(id, body)
            ON n.id = v.id
        WHEN MATCHED AND v.body IS NULL THEN DELETE WHEN MATCHED THEN UPDATE SET body = v.body
        WHEN NOT MATCHED THEN INSERT VALUES (v.id, v.body)""",
        "Deletes 1 row in notes; updates 1 row in notes; inserts 1 row in notes",
    ),
    "a CTE that writes": (
        "CREATE TABLE archive (LIKE notes INCLUDING INDEXES)",
        "WITH moved AS (DELETE FROM notes WHERE id < 4 RETURNING *) INSERT "
        "INTO archive TABLE moved",
        "Deletes 3 rows in notes; inserts 3 rows in archive",
    ),
    "a view": (
        "CREATE VIEW few AS SELECT id, body AS words FROM notes WHERE id < 3",
        "UPDATE few SET words = 'x'",
        "Updates 2 rows in notes",
    ),
    "joins and subqueries": (
        "SELECT",
        """WITH rich AS (SELECT customer_id FROM orders WHERE total > 100)
        UPDATE customers c SET name = 'Rich' FROM rich WHERE rich.customer_id = c.id;
        DELETE FROM orders USING customers c WHERE c.id = customer_id AND c.name = 'Brill'""",
        "Deletes 2 rows in orders; updates 1 row in customers",
    ),
    "a deferred constraint": (
        """CREATE TABLE a (id int PRIMARY KEY, b int); CREATE TABLE b (id int PRIMARY
            KEY, a int REFERENCES a);
        ALTER TABLE a ADD FOREIGN KEY (b) REFERENCES b DEFERRABLE INITIALLY DEFERRED""",
        "INSERT INTO a VALUES (1, 1); INSERT INTO b VALUES (1, 1)",
        "Inserts 1 row in a and 1 in b",
    ),
    "one row, several statements": (
        "SELECT",
        """UPDATE notes SET body = 'a' WHERE id = 1; UPDATE notes SET body = body ||
            'b' WHERE id = 1;
        INSERT INTO notes VALUES (77, 'brief'); DELETE FROM notes WHERE id = 77""",
        "Updates 1 row in notes",
    ),
    "a unique value that is handed on": (
        "SELECT",
        """DELETE FROM customers WHERE id = 2;
        INSERT INTO customers (name, email) VALUES ('Heir', 'brill@example.com')""",
        "Deletes 1 row in customers and 2 in orders; inserts 1 row in customers",
    ),
    "exact values of many types": (
        r"""CREATE TYPE mood AS ENUM ('so so'); CREATE TYPE pair AS (a int, b text);
        CREATE TABLE t (id int8 GENERATED ALWAYS AS IDENTITY (START 9007199254740993) PRIMARY KEY,
            n numeric, j jsonb, k json, a text[], m int[], b bytea, f float8, c
                char(4), v bit(3), o mood,
            p pair, r tstzrange, i interval, x xml, y point, z money,
            twice numeric GENERATED ALWAYS AS (n * 2) STORED);
        INSERT INTO t (n, j, k, a, m, b, f, c, v, o, p, r, i, x, y, z) VALUES
            (123456789012345678901234567890.12345678901234567890, '{"n": 1e400}',
                '{"a":  1, "a": 2}',
            ARRAY['NULL', NULL, 'a"\b'], '[0:1]={1,2}', '\x00ff5c', 0.1::float8 + 0.2, 'ab', '101',
            'so so', (NULL, ''), '[2020-01-01,)', '-1 mon +2 days', '<a/>', '(1,2)', 12.34),
            ('NaN', 'null', 'null', '{}', NULL, '', '-0', '', NULL, NULL, (NULL, NULL), 'empty',
            NULL, NULL, NULL, NULL)""",
        "DELETE FROM t",
        "Deletes 2 rows in t",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_it_is_shown_committed_and_undone(bare_desk, shop, case):
    schema, sql, summary = CASES[case]
    shop.create(schema)
    desk, before = (
        bare_desk.install(grants=[(["read", "write", "destructive"], ["*"])]),
        shop.contents(),
    )

    held = desk.held(sql)

    seen = desk.review(held)
    assert (seen.summary, seen.reversibility) == (summary, "reversible")
    assert (seen.klass == "destructive") == ("DELETE" in sql)
    assert shop.contents() == before
    assert desk.approve(held)["status"] == "verified"
    assert shop.contents() != before
    desk.undo(held)
    assert shop.contents() == before


def test_a_row_that_moves_is_paired_with_itself_with_rights_on_the_parent_alone(desk, shop):
    shop.create(CASES["partitions, with a row that moves"][0])
    shop.sql(f"REVOKE ALL ON t_a, t_b FROM {shop.role}")

    rows = desk.tables(desk.run("UPDATE t SET zone = 'b', n = n * 10"))["public.t"]["rows"]

    assert [(row["key"]["id"], row["after"]["n"]) for row in rows] == [
        ("1", "10"),
        ("2", "20"),
        ("3", "30"),
    ]


def test_a_table_without_a_key_is_shown_and_verified_and_said_not_to_be_undoable(desk, shop):
    shop.create(
        "CREATE TABLE log (a int, b text); INSERT INTO log VALUES (1, 'x'), (1, 'x'), (2, 'y')"
    )

    held = desk.held("UPDATE log SET b = 'z' WHERE a = 1; DELETE FROM log WHERE a = 2")

    assert desk.review(held).reversibility == "irreversible"
    assert "log has no key" in desk.page(held)
    updated = [row for row in desk.tables(held)["public.log"]["rows"] if row["after"]]
    assert [(r["key"], r["before"], r["after"]) for r in updated] == [
        ({"a": "1"}, {"b": "x"}, {"b": "z"})
    ] * 2
    assert desk.approve(held)["status"] == "verified"
    assert shop.sql("TABLE log") == [(1, "z")] * 2
    assert "/undo/" not in desk.page(held, "operator")


TRIGGERS = """
    CREATE TABLE trail (id serial PRIMARY KEY, what text, at timestamptz DEFAULT now());
    ALTER TABLE customers ADD spent numeric NOT NULL DEFAULT 0;
    CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        BEGIN INSERT INTO trail (what) VALUES (TG_OP); EXCEPTION WHEN unique_violation THEN END;
        UPDATE customers SET spent = spent + coalesce(NEW.total, 0) - coalesce(OLD.total, 0)
            WHERE id = coalesce(NEW.customer_id, OLD.customer_id);
        RETURN NULL; END $$;
    CREATE TRIGGER keep AFTER INSERT OR UPDATE OR DELETE ON orders FOR EACH ROW EXECUTE
        FUNCTION keep();
"""


def test_a_triggers_writes_are_shown_and_left_to_the_trigger_on_undo(desk, shop):
    shop.create(TRIGGERS)
    before = shop.contents()

    held = desk.held("UPDATE orders SET total = total + 1 WHERE customer_id = 2")

    seen = desk.review(held)
    assert seen.summary == "Updates 2 rows in orders and 1 in customers; inserts 2 rows in trail"
    [total] = desk.tables(held)["public.customers"]["rows"]
    assert (total["by"], total["after"]) == ("trigger", {"spent": "2.00"})
    assert seen.reversibility == "partial"
    assert "own writes to trail are not undone" in desk.page(held)
    assert desk.approve(held)["status"] == "verified"
    desk.undo(held)
    assert shop.contents()["orders"] == before["orders"]
    assert (shop.value("SELECT sum(spent) FROM customers"), shop.count("trail")) == (0, 4)


def test_a_triggers_rows_in_a_large_table_are_found_without_reading_it_through(
    desk, shop, monkeypatch
):
    monkeypatch.setattr("gateway.connectors.postgresql.finding.LARGEST_SCAN_BYTES", 0)
    shop.create(TRIGGERS)

    assert desk.run("UPDATE orders SET total = 1 WHERE id = 438")


def test_a_trigger_that_deletes_makes_it_destructive(desk, shop):
    shop.create("""CREATE FUNCTION purge() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN DELETE FROM notes WHERE id > 18; RETURN NULL; END';
        CREATE CONSTRAINT TRIGGER purge AFTER UPDATE ON customers DEFERRABLE INITIALLY DEFERRED
        FOR EACH ROW EXECUTE FUNCTION purge()""")

    seen = desk.review(desk.held("UPDATE customers SET name = 'x' WHERE id = 3"))

    assert (seen.klass, seen.summary) == (
        "destructive",
        "Deletes 2 rows in notes; updates 1 row in customers",
    )


def test_row_level_security_bounds_the_change(desk, shop):
    shop.sql(
        "ALTER TABLE notes ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON notes USING (id < 4)"
    )
    before = shop.contents()

    done = desk.run("DELETE FROM notes")

    assert (desk.review(done).summary, shop.count("notes")) == ("Deletes 3 rows in notes", 17)
    desk.undo(done)
    assert shop.contents() == before


@pytest.mark.parametrize(
    "hiding",
    [
        "ALTER TABLE orders ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON orders USING (id < 4)",
        "REVOKE SELECT ON orders FROM {role}",
    ],
)
def test_rows_that_the_role_cannot_see_are_counted_and_never_called_verified(desk, shop, hiding):
    shop.sql(hiding.format(role=shop.role))

    held = desk.held("DELETE FROM customers WHERE id = 1")

    seen = desk.review(held)
    assert seen.summary == "Deletes 1 row in customers and 437 in orders"
    assert (seen.verifiable, seen.reversibility) == (False, "partial")
    assert "Not all of these rows could be read" in desk.page(held)
    done = desk.approve(held)
    assert (done["status"], shop.count("orders")) == ("unverified", 2)
    assert "public.orders could only be counted" in done["reason"]


def test_a_change_of_no_rows_is_not_called_verified(desk):
    held = desk.held("UPDATE notes SET body = 'x' WHERE id = 0")

    assert desk.review(held).summary == "Changes no rows"
    assert desk.approve(held)["status"] == "unverified"


def test_a_row_replaced_under_an_equal_key_in_another_spelling_is_verified(desk, shop):
    shop.create("CREATE TABLE rates (rate numeric PRIMARY KEY); INSERT INTO rates VALUES (1.0)")
    before = shop.contents()

    desk.undo(desk.run("DELETE FROM rates; INSERT INTO rates VALUES (1.00)"))

    assert shop.contents() == before


def test_a_row_that_a_policy_lets_in_and_not_out_is_counted(desk, shop):
    shop.create("""
        ALTER TABLE notes ENABLE ROW LEVEL SECURITY;
        CREATE POLICY slot ON notes FOR INSERT WITH CHECK (body <> 'spam');
    """)

    held = desk.held("INSERT INTO notes (body) VALUES ('hello')")

    assert desk.review(held).summary == "Inserts 1 row in notes"
    assert (desk.approve(held)["status"], shop.count("notes")) == ("unverified", 21)
    refused = desk.ask("INSERT INTO notes (body) VALUES ('spam')")
    assert "row-level security" in refused.envelope["reason"]


@pytest.mark.parametrize("key", ["currval('customers_id_seq')", "(SELECT lastval())"])
def test_a_child_of_the_row_just_inserted_is_rehearsed(desk, shop, key):
    desk.run(
        f"INSERT INTO customers (name) VALUES ('New'); INSERT INTO orders VALUES (900, {key}, 1)"
    )

    assert shop.count("orders JOIN customers c ON c.id = customer_id WHERE name = 'New'") == 1
