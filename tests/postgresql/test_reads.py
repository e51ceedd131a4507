"""`query` and `describe`: nothing is written, and nothing outside the grant comes out."""

import pytest

from .shop import CLASSES, PASSWORD


def refused(reply):
    assert reply.is_error, reply
    assert "crown-jewel" not in str(reply.body)
    return reply.code or reply.text


def test_types_reach_the_agent_exactly(desk):
    given = {
        "1::int2": 1,
        "9007199254740991::int8": 9007199254740991,
        "9007199254740993::int8": "9007199254740993",
        "123456789012345678901234567890.1234567890": "123456789012345678901234567890.1234567890",
        "0.1::float8 + 0.2": 0.30000000000000004,
        "'NaN'::float8": "NaN",
        "true": True,
        "NULL::text": None,
        "''": "",
        "'Ünï \U0001f600'": "Ünï \U0001f600",
        "'\\x00ff'::bytea": "\\x00ff",
        """'{"n": 12345678901234567890.10}'::jsonb""": '{"n": 12345678901234567890.10}',
        "'null'::json": "null",
        "ARRAY[[1, NULL], [3, 9007199254740993]]": [[1, None], [3, "9007199254740993"]],
        "ARRAY['a,\"b', 'NULL', NULL]": ['a,"b', "NULL", None],
        "'[0:1]={7,8}'::int[]": "[0:1]={7,8}",
        "'0044-03-15 BC'::date": "0044-03-15 BC",
        "'infinity'::timestamptz": "infinity",
        "'1 mon 2 days'::interval": "1 mon 2 days",
    }

    found = desk.query("SELECT " + ", ".join(given)).data

    assert (found["rows"], found["more"]) == ([list(given.values())], False)
    assert found["columns"][3] == {"name": "?column?", "type": "numeric"}


def test_parameters_are_values_and_never_sql(desk, shop):
    text = "'); DELETE FROM notes; --"
    sql = (
        "SELECT $1::text, $2::int[], $3::jsonb, $4::jsonb, $5::numeric, "
        "$6::bool, $7::text[], $8::int"
    )

    found = desk.query(sql, text, [1, None], {"a": [1]}, [1, "x"], "0.10", True, [], None).data

    assert found["rows"] == [[text, [1, None], '{"a": [1]}', '[1, "x"]', "0.10", True, [], None]]
    assert shop.count("notes") == 20
    assert "$1, and params holds 0" in desk.query("SELECT $1").envelope["reason"]
    assert "$1, $2" in desk.query("SELECT * FROM notes WHERE id = %s", 1).text


def test_no_write_lock_signal_or_setting_hides_in_a_read(bare_desk, shop):
    shop.create("""
        CREATE FUNCTION sly() RETURNS int STABLE LANGUAGE plpgsql
            AS 'BEGIN PERFORM pg_advisory_lock(7); RETURN 1; END';
        CREATE FUNCTION sly(int, int) RETURNS bool IMMUTABLE LANGUAGE sql AS 'SELECT sly() = 1';
        CREATE OPERATOR ### (FUNCTION = sly, LEFTARG = int, RIGHTARG = int);
        CREATE AGGREGATE gather(int) (SFUNC = int4pl, STYPE = int);
        CREATE VIEW innocent AS SELECT pg_notify('x', 'y')::text;
    """)
    desk, before = bare_desk.install(grants=[(CLASSES, ["*"])]), shop.contents()
    for sql in [
        "UPDATE notes SET body = 'x'",
        "WITH gone AS (DELETE FROM notes RETURNING *) SELECT * FROM gone",
        "EXPLAIN ANALYZE UPDATE notes SET body = 'x'",
        "EXPLAIN ANALYZE CREATE TABLE copy AS SELECT 1",
        "SELECT 1; UPDATE notes SET body = 'x'",
        "SELECT 1; COMMIT; DELETE FROM notes",
        "/* SELECT */ DELETE FROM notes",
        "SELECT * INTO copy FROM notes",
        "SELECT * FROM (SELECT * FROM notes FOR SHARE) n",
        "LOCK notes",
        "SET statement_timeout = 0",
        "COPY notes TO STDOUT",
        "DO 'BEGIN END'",
        "SELECT nextval('notes_id_seq')",
        "SELECT pg_advisory_lock(1)",
        "SELECT x.pg_advisory_lock FROM generate_series(1::int8, 1) x",
        "SELECT (1::int8).pg_advisory_lock",
        "SELECT pg_catalog.pg_notify('a', 'b')",
        'SELECT U&"\\0070g_cancel_backend"(0)',
        "SELECT set_config('statement_timeout', '0', false)",
        "SELECT lo_create(0)",
        "SELECT txid_current()",
        "SELECT sly()",
        "SELECT 1 ### 2",
        "SELECT gather(1)",
        "SELECT * FROM innocent",
    ]:
        assert refused(desk.query(sql)) == "invalid_arguments", sql
    assert shop.contents() == before
    assert shop.value("SELECT last_value FROM notes_id_seq") == 20


def test_no_table_outside_the_grant_comes_out(desk, shop):
    shop.create("""
        CREATE VIEW peephole AS SELECT * FROM vault.secrets;
        CREATE TABLE elder (value text); CREATE TABLE vault.heir () INHERITS (elder);
        INSERT INTO vault.heir VALUES ('crown-jewel');
        CREATE TABLE vault.split (value text) PARTITION BY LIST (value);
        CREATE TABLE shard PARTITION OF vault.split DEFAULT; INSERT INTO shard VALUES
            ('crown-jewel');
        CREATE SCHEMA "public.x"; CREATE TABLE "public.x".y AS SELECT 'crown-jewel' AS value;
    """)
    for sql in [
        "TABLE vault.secrets",
        "SELECT (SELECT value FROM vault.secrets LIMIT 1) FROM notes",
        "SELECT 1 FROM notes WHERE EXISTS (SELECT FROM vault.secrets)",
        "WITH notes AS (SELECT * FROM vault.secrets) SELECT * FROM notes",
        "SELECT value::int FROM vault.secrets",
        "SELECT valu FROM vault.secrets",
        "SELECT * FROM vault.missing",
        "EXPLAIN SELECT * FROM vault.secrets",
        "SELECT * FROM peephole",
        "SELECT * FROM elder",
        "SELECT * FROM shard",
        'SELECT * FROM "public.x".y',
        "SELECT most_common_vals FROM pg_stats",
        "SELECT * FROM information_schema.columns",
        "SHOW ALL",
        "SELECT current_setting('data_directory')",
    ]:
        assert refused(desk.query(sql)) == "forbidden", sql
    for sql in [
        "SELECT query_to_xml('TABLE vault.secrets', true, true, '')",
        "SELECT table_to_xml('vault.secrets', true, true, '')",
        "SELECT database_to_xml(true, true, '')",
        "SELECT * FROM ts_stat('SELECT value::tsvector FROM vault.secrets')",
        "SELECT pg_stat_get_live_tuples('vault.secrets'::regclass)",
    ]:
        assert "not known to be harmless" in desk.query(sql).envelope["reason"], sql


def test_statistics_are_refused_even_to_a_grant_on_everything(bare_desk):
    desk = bare_desk.install(grants=[(CLASSES, ["*"])])

    for view in ("pg_stats", "pg_stat_activity", "pg_stats_ext"):
        assert refused(desk.query(f"SELECT * FROM {view}")) == "invalid_arguments"
    columns = "SELECT column_name FROM information_schema.columns WHERE table_name = 'notes'"
    assert sorted(desk.query(columns).data["rows"]) == [["body"], ["id"]]
    assert desk.query("SHOW transaction_read_only").data["rows"] == [["on"]]


def test_a_listed_function_may_read_only_what_it_is_listed_with(bare_desk, shop):
    shop.create("""
        CREATE FUNCTION spent(int) RETURNS numeric LANGUAGE sql
            AS 'SELECT sum(total) FROM orders WHERE customer_id = $1';
        CREATE FUNCTION peek() RETURNS text LANGUAGE plpgsql AS $$ DECLARE found text; BEGIN
            BEGIN SELECT value INTO found FROM vault.secrets; RAISE 'drop the lock';
            EXCEPTION WHEN raise_exception THEN RETURN found; END; END $$;
    """)
    desk = bare_desk.install(functions={"public.spent": ["public.orders"], "public.peek": []})

    assert desk.query("SELECT spent(2)").data["rows"] == [["29.50"]]
    assert "withheld" in refused(desk.query("SELECT peek()"))
    assert "left out" in refused(desk.query("SELECT peek()::int"))


def test_ordinary_reads_pass_and_errors_say_why(desk, gateway, shop):
    shop.create("CREATE EXTENSION citext; CREATE EXTENSION pg_trgm; CREATE VIEW few AS TABLE notes")
    for sql in [
        "SELECT now(), random(), gen_random_uuid(), current_date, to_char(now(), 'YYYY');",
        "SELECT c.name, count(*), string_agg(o.id::text, ',') FROM customers c JOIN orders o "
        "ON o.customer_id = c.id WHERE c.name ILIKE 'a%' GROUP BY 1 ORDER BY 2 DESC",
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 3) TABLE n",
        "SELECT row_number() OVER (), to_jsonb(n), extract(year FROM now()) FROM few n -- all",
        "SELECT 'A'::citext = 'a', 'word' % 'ward', replace('a', 'a', 'b'), max(id) FROM notes",
        "EXPLAIN (ANALYZE, FORMAT JSON) SELECT * FROM orders TABLESAMPLE system (100)",
        "VALUES (1)",
    ]:
        assert desk.query(sql).data["rows"], sql
    assert desk.query("EXPLAIN SELECT * FROM notes WHERE id = $1", 3).data["rows"]
    assert 'column "bod" does not exist' in desk.query("SELECT bod FROM notes").envelope["reason"]
    assert '"note 1"' in desk.query("SELECT body::int FROM notes").text
    assert "syntax error" in desk.query("SELEC 1").envelope["reason"]
    assert len(gateway.events(kind="call", tool="query", outcome="ok")[1]["resources"]) == 2


def test_a_longer_result_says_that_there_is_more(bare_desk, gateway, shop):
    config = shop.configuration(max_read_rows=20)
    gateway.install({**config, "limits": {"result_bytes": 400_000}}, {"shop-dsn": shop.dsn()})

    def size(sql):
        found = bare_desk.query(sql).data
        return len(found["rows"]), found["more"]

    assert size("TABLE notes") == (20, False)
    assert size("SELECT generate_series(1, 10000000000)") == (20, True)
    assert size("SELECT repeat('x', 30000) FROM notes") == (3, True)
    assert "first row is larger" in refused(bare_desk.query("SELECT repeat('x', 200000)"))
    for huge in (
        "SELECT repeat('x', 20000000)",
        "SELECT (repeat('x', 20000000) || id)::int FROM notes",
    ):
        assert "answer passed" in refused(bare_desk.query(huge))
    bare_desk.install(timeout="1s")
    assert "longer than 1 s" in refused(bare_desk.query("SELECT pg_sleep(60)"))


def test_describe_tells_only_of_what_may_be_read(bare_desk, shop):
    shop.create('CREATE TABLE "Größe Tab" (id int)')
    rule = {"when": '"public.notes" in resources', "then": "deny"}
    tables = ["public.customers", "public.notes", "public.Größe Tab"]
    agent = bare_desk.install(grants=[(["read"], tables)], rules=[rule]).agent

    listed = agent.call("db_describe").data["tables"]
    customers = agent.call("db_describe", table="Customers").data

    assert [each["table"] for each in listed] == ["public.Größe Tab", "public.customers"]
    assert (customers["key"], customers["foreign_keys"]) == (["id"], [])
    assert customers["columns"][1] == {
        "name": "name",
        "type": "text",
        "nullable": False,
        "generated": False,
    }
    for name in ("public.Größe Tab", 'public."Größe Tab"'):
        assert agent.call("db_describe", table=name).data["sql_name"] == '"public"."Größe Tab"'
    for name in ("vault.secrets", "vault.missing", "orders", "a b'c"):
        assert agent.call("db_describe", table=name).code == "forbidden"
    assert set(agent.tools()) >= {"db_describe", "db_query"}
    assert "db_execute" not in agent.tools()
    assert str(shop.server.port) not in str(agent.tools())


def test_reads_use_the_weaker_role_and_its_row_security(bare_desk, shop):
    reader = f"{shop.role}_reader"
    shop.sql(f"""
        CREATE ROLE {reader} LOGIN; GRANT SELECT ON notes TO {reader};
        CREATE FUNCTION quota() RETURNS int SECURITY DEFINER LANGUAGE sql
            AS 'SELECT count(*)::int FROM vault.secrets';
        ALTER TABLE notes ENABLE ROW LEVEL SECURITY;
        CREATE POLICY few ON notes TO {reader} USING (id <= quota());
    """)
    desk = bare_desk.install({"reader": shop.dsn(reader)}, read_dsn={"secret": "reader"})

    assert desk.query("SELECT current_user, count(*) FROM notes").data["rows"] == [[reader, 5]]
    assert "permission denied" in refused(desk.query("TABLE orders"))


def test_a_held_read_runs_after_approval(bare_desk):
    desk = bare_desk.install(rules=[{"when": '"public.notes" in resources', "then": "approve"}])

    held = desk.query("SELECT count(*) FROM notes")

    assert desk.approve(held.id)["result"]["structuredContent"]["rows"] == [[20]]


def test_secrets_are_masked_in_rows_errors_and_previews(desk, shop, gateway):
    shop.sql("UPDATE notes SET body = %s WHERE id = 1", [f"the password is {PASSWORD}"])
    before = shop.contents()

    read, error = desk.query("TABLE notes"), desk.query("SELECT body::int FROM notes WHERE id = 1")
    failing = desk.ask("UPDATE notes SET id = body::int WHERE id = 1")
    done = desk.run("DELETE FROM notes WHERE id = 1 RETURNING body")
    inverse = desk.undo(done)

    for shown in (
        read,
        error,
        failing,
        desk.agent.get(done),
        desk.page(done),
        desk.page(inverse, "operator"),
    ):
        assert PASSWORD not in str(shown)
        assert "[masked]" in str(shown)
    assert shop.contents() == before


@pytest.mark.parametrize("insists", [False, True])
def test_a_superuser_is_refused_unless_the_configuration_insists(bare_desk, shop, insists):
    desk = bare_desk.install(allow_superuser=insists)
    shop.sql(f"ALTER ROLE {shop.role} SUPERUSER")

    for reply in (desk.query("SELECT 1"), desk.ask("DELETE FROM notes")):
        assert ("superuser" in reply.text) is not insists
    assert desk.gateway.events(kind="operation.filed") or not insists
