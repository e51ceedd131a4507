"""Undo is a new request from the captured rows, and overwrites nobody's later change."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gateway.policy.refusals import Refusal


@pytest.mark.parametrize(
    ("ours", "theirs", "words"),
    [
        (
            "UPDATE notes SET body = 'ours'",
            "UPDATE notes SET body = 'x' WHERE id = 7",
            "1 row has changed",
        ),
        (
            "UPDATE customers SET name = 'x'",
            "UPDATE customers SET card = 'new'",
            "3 rows have changed",
        ),
        (
            "DELETE FROM notes WHERE id = 1",
            "INSERT INTO notes VALUES (1, 'x')",
            "1 row has changed",
        ),
        (
            "INSERT INTO notes VALUES (50, 'a')",
            "DELETE FROM notes WHERE id = 50",
            "1 row has changed",
        ),
        ("DELETE FROM notes WHERE id = 1", "ALTER TABLE notes DROP body", "does not exist"),
        (
            "INSERT INTO customers VALUES (50, 'New')",
            "INSERT INTO orders (customer_id, total) VALUES (50, 1)",
            "public.orders have come to depend",
        ),
    ],
)
def test_it_is_refused_for_rows_that_changed_since(desk, shop, gateway, ours, theirs, words):
    done = desk.run(ours)
    shop.sql(theirs)
    before = shop.contents()

    page = gateway.client("operator").post(
        f"/operations/{done}/undo/", {"anyway": "yes"}, follow=True
    )

    assert words in page.text
    assert not gateway.operation(done).undos.exists()
    assert shop.contents() == before


def test_a_change_while_the_undo_waits_makes_it_stale(desk, shop):
    inverse = desk.file_undo(desk.run("UPDATE notes SET body = 'ours' WHERE id = 1"))
    shop.sql("UPDATE notes SET body = 'theirs' WHERE id = 1")

    assert desk.approve(inverse)["status"] == "stale"
    assert shop.value("SELECT body FROM notes WHERE id = 1") == "theirs"


def test_an_undo_can_be_undone_and_what_was_undone_can_be_asked_again(desk, shop):
    sql = "INSERT INTO notes (body) VALUES ('hello')"
    done = desk.run(sql)
    after = shop.contents()

    inverse = desk.undo(done)

    assert desk.held(sql) != done
    desk.undo(inverse)
    assert shop.contents() == after


def test_a_role_that_could_not_undo_it_is_said_so_beforehand(desk, shop):
    shop.sql(f"REVOKE INSERT ON notes FROM {shop.role}")

    held = desk.held("DELETE FROM notes WHERE id = 1")

    assert "may not INSERT in notes" in desk.page(held)
    desk.approve(held)
    with pytest.raises(Refusal, match="cannot be undone"):
        desk.file_undo(held)


FAMILY = """
    CREATE TABLE a (id int PRIMARY KEY, word text UNIQUE, n numeric, j jsonb, tags
        text[], raw bytea);
    CREATE TABLE b (a int REFERENCES a ON DELETE CASCADE ON UPDATE CASCADE, "Nº" int, word text,
        PRIMARY KEY (a, "Nº"));
    CREATE TABLE c (id int, zone int, a int REFERENCES a ON DELETE SET NULL ON UPDATE CASCADE,
        PRIMARY KEY (id, zone)) PARTITION BY HASH (zone);
    CREATE TABLE c0 PARTITION OF c FOR VALUES WITH (MODULUS 2, REMAINDER 0);
    CREATE TABLE c1 PARTITION OF c FOR VALUES WITH (MODULUS 2, REMAINDER 1);
    INSERT INTO a SELECT n, 'w' || n, n / 7.0, '{"k": [1.10]}', '{a,NULL}', '\\x00'
        FROM generate_series(1, 6) n;
    INSERT INTO b SELECT a, n, 'x' FROM generate_series(1, 5) a, generate_series(1, 2) n;
    INSERT INTO c SELECT n, n, n FROM generate_series(1, 6) n;
"""
words = st.none() | st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=6)
ids = st.integers(1, 8)
numerics = st.decimals(allow_infinity=False, allow_nan=False, places=25).map(str)
documents = st.dictionaries(st.sampled_from("ab"), words | st.booleans(), max_size=2)
CHANGES = st.one_of(
    *(
        st.tuples(st.just(sql), st.tuples(*values))
        for sql, *values in [
            ("DELETE FROM a WHERE id BETWEEN {} AND {}", ids, ids),
            ("DELETE FROM b WHERE a <= {}", ids),
            ("DELETE FROM c WHERE id = {}", ids),
            ("UPDATE a SET word = {} WHERE id = {}", words, ids),
            (
                "UPDATE a SET n = {}, j = {}, tags = {} WHERE id >= {}",
                numerics,
                documents,
                st.lists(words, max_size=2),
                ids,
            ),
            ("UPDATE a SET id = id + 20 WHERE id <= {}", ids),
            ('UPDATE b SET "Nº" = "Nº" + 10, word = {} WHERE a = {}', words, ids),
            ("UPDATE c SET zone = zone + {} WHERE id <= {}", ids, ids),
            ("INSERT INTO b SELECT id, 99, {} FROM a WHERE id <= {}", words, ids),
            ("INSERT INTO c VALUES ({}, 0, NULL)", ids),
            (
                "INSERT INTO a (id, raw) VALUES ({}, {}) ON CONFLICT (id) DO UPDATE "
                "SET raw = excluded.raw",
                ids,
                st.binary(max_size=4).map(lambda raw: "\\x" + raw.hex()),
            ),
        ]
    )
)


def test_any_change_and_its_undo_leave_the_tables_as_they_were(desk, shop, gateway):
    shop.create(FAMILY)
    before, undone = shop.contents(), []

    @settings(max_examples=40, suppress_health_check=list(HealthCheck))
    @given(st.lists(CHANGES, min_size=1, max_size=4))
    def change_and_undo(changes):
        params = [value for _, values in changes for value in values]
        sql = "; ".join(sql for sql, _ in changes).format(
            *(f"${n + 1}" for n in range(len(params)))
        )
        held = desk.ask(sql, *params, counterseal_key=str(len(gateway.events(kind="rehearsal"))))
        assert shop.contents() == before
        if held.status != "pending":
            assert "violates" in held.envelope["reason"]
            return
        done = desk.approve(held.id)
        if shop.contents() != before:
            assert (done["status"], desk.review(held.id).reversibility) == (
                "verified",
                "reversible",
            )
            undone.append(desk.undo(held.id))
        assert shop.contents() == before

    change_and_undo()
    assert len(undone) > 20


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM clients WHERE id = 2",
        "UPDATE clients SET id = 20 WHERE id = 2",
        "WITH n AS (DELETE FROM notes WHERE id = 2 RETURNING id) "
        "DELETE FROM customers WHERE id IN (SELECT id FROM n)",
    ],
)
def test_a_cascade_is_undone_where_nothing_could_look_ahead(desk, shop, sql):
    shop.create("""
        CREATE VIEW clients AS SELECT id, name FROM customers;
        CREATE TABLE lines (id int PRIMARY KEY, of int REFERENCES orders ON DELETE SET NULL);
        INSERT INTO lines VALUES (1, 438), (2, 1);
    """)
    before = shop.contents()

    done = desk.run(sql)

    assert {row["by"] for row in desk.tables(done)["public.orders"]["rows"]} == {"cascade"}
    assert desk.review(done).reversibility == "reversible"
    desk.undo(done)
    assert shop.contents() == before


COUNTED = """
    ALTER TABLE customers ADD orders int, ADD extra json DEFAULT '{}';
    UPDATE customers c SET orders = (SELECT count(*) FROM orders WHERE customer_id = c.id);
    CREATE FUNCTION recount() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        UPDATE customers SET orders = orders + 1 WHERE id = NEW.customer_id;
        UPDATE customers SET orders = orders - 1 WHERE id = OLD.customer_id;
        RETURN NULL;
    END $$;
    CREATE TRIGGER recount AFTER INSERT OR DELETE ON orders FOR EACH ROW EXECUTE FUNCTION recount();
"""


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM customers WHERE id IN (1, 3)",
        "DELETE FROM orders WHERE id < 5",
        "UPDATE customers SET name = 'x' WHERE id = 2; DELETE FROM orders WHERE customer_id = 2",
        "UPDATE customers SET name = 'x' WHERE id = 2; INSERT INTO orders VALUES (900, 2, 1)",
    ],
)
def test_a_total_that_a_trigger_keeps_is_not_counted_twice(desk, shop, sql):
    shop.create(COUNTED)
    before = shop.contents()

    desk.undo(desk.run(sql))

    assert shop.contents() == before


@pytest.mark.parametrize(
    ("sql", "whole"),
    [
        (
            "UPDATE homes SET main = false WHERE id = 1; UPDATE homes SET main = true WHERE id = 2",
            0,
        ),
        ("UPDATE homes SET id = id - 1", 0),
        ("UPDATE homes SET id = id + 10, main = false", 1),
    ],
)
def test_a_unique_value_that_changes_hands_is_said_to_stand_in_the_way(desk, shop, sql, whole):
    shop.create("""
        CREATE TABLE homes (id int PRIMARY KEY, owner int, main bool);
        CREATE UNIQUE INDEX ON homes (owner) WHERE main;
        INSERT INTO homes VALUES (1, 1, true), (2, 1, false);
    """)

    held = desk.held(sql)

    assert desk.review(held).reversibility == ("reversible" if whole else "partial")
    assert ("may refuse an undo" in desk.page(held)) != whole


@pytest.mark.parametrize(
    "sql",
    [
        "INSERT INTO orders VALUES (900, 2, 1); UPDATE customers SET id = 20 WHERE id = 2",
        "INSERT INTO notes (body) VALUES ('hello')",
    ],
)
def test_an_inserted_row_is_taken_out_though_a_cascade_or_a_trigger_changed_it(desk, shop, sql):
    shop.create("""
        CREATE FUNCTION slug() RETURNS trigger LANGUAGE plpgsql AS
            'BEGIN UPDATE notes SET body = body || id WHERE id = NEW.id; RETURN NULL; END';
        CREATE TRIGGER slug AFTER INSERT ON notes FOR EACH ROW EXECUTE FUNCTION slug();
    """)
    before = shop.contents()

    done = desk.run(sql)

    assert desk.review(done).reversibility == "reversible"
    desk.undo(done)
    assert shop.contents() == before


def test_an_undo_that_could_not_be_rehearsed_is_not_promised(bare_desk):
    desk = bare_desk.install(tables={"orders": {"rehearse": False}})

    held = desk.held("INSERT INTO customers (name) VALUES ('New')")

    assert desk.review(held).reversibility == "irreversible"
    assert "could reach orders" in desk.page(held)


@pytest.mark.parametrize(("more", "undoable"), [("UPDATE", False), ("DELETE", True)])
def test_an_undo_that_no_policy_allows_is_not_promised(desk, shop, more, undoable):
    shop.create(f"""
        ALTER TABLE notes ENABLE ROW LEVEL SECURITY;
        CREATE POLICY see ON notes FOR SELECT USING (true);
        CREATE POLICY add ON notes FOR INSERT WITH CHECK (true);
        CREATE POLICY more ON notes FOR {more} TO {shop.role} USING (true);
    """)

    seen = desk.review(desk.held("INSERT INTO notes (body) VALUES ('hello')"))

    assert seen.reversibility == ("reversible" if undoable else "irreversible")
