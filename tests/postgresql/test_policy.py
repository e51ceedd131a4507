"""Grants, rules, masks and repeats, where the database names the resources."""

from datetime import timedelta

import pytest
from django.utils import timezone

from gateway.operations.actions import edits, standing
from gateway.operations.reports import receipts
from gateway.policy.refusals import Refusal
from tests.support.bank import SECRETS

from .shop import CLASSES

WRITING = ["write", "destructive"]


@pytest.mark.parametrize("guard", ["", "effect != null && ", "effect.rows != null && "])
def test_up_to_ten_rows_of_one_table_need_nobody(bare_desk, gateway, shop, bank, guard):
    rule = {
        "when": guard + 'effect.rows <= 10 && effect.tables == ["public.notes"]',
        "then": "allow",
    }
    config, other = shop.configuration(rules=[rule]), bank.configuration()
    config["targets"] |= other["targets"]
    config["grants"] += other["grants"]
    gateway.install(config, {"shop-dsn": shop.dsn(), **SECRETS})
    ask = bare_desk.ask

    assert ask("UPDATE notes SET body = 'few' WHERE id <= 10").status == "verified"
    assert ask("UPDATE notes SET body = 'many' WHERE id <= 11").status == "pending"
    assert ask("UPDATE customers SET name = 'x' WHERE id = 3").status == "pending"
    assert ask("DELETE FROM notes WHERE id = 1").status == "pending"
    assert ask("TRUNCATE notes").status == "pending"
    assert bare_desk.query("SELECT count(*) FROM notes WHERE body = 'few'").data["rows"] == [[10]]
    assert bare_desk.agent.call("bank_set_limit", account="acme-1", limit=5).status == "pending"


def test_what_a_rule_allowed_commits_on_other_values_but_not_on_more_rows(
    bare_desk, gateway, shop, monkeypatch
):
    monkeypatch.setattr("gateway.mcp.exchange.Exchange.seconds_left", 0)
    desk = bare_desk.install(rules=[{"when": "effect.rows <= 1", "then": "allow"}])
    with gateway.worker.stopped():
        adding = desk.ask("UPDATE orders SET total = total + 1 WHERE id = 1").id
        growing = desk.ask("UPDATE notes SET body = 'x' WHERE id > 19").id
        shop.sql(
            "UPDATE orders SET total = 50 WHERE id = 1; INSERT INTO notes (body) VALUES ('new')"
        )

    assert [gateway.settled(each)["status"] for each in (adding, growing)] == ["verified", "stale"]
    assert desk.tables(adding)["public.orders"]["rows"][0]["after"] == {"total": "51.00"}
    assert shop.count("notes WHERE body = 'x'") == 0


def test_every_table_needs_its_grant(bare_desk, gateway, shop):
    grants = [(CLASSES, ["public.customers", "public.notes"]), (["read"], ["public.orders"])]
    rule = {"when": 'class == "read" && "public.customers" in resources', "then": "deny"}
    desk = bare_desk.install(grants=[*grants, (WRITING, ["vault.*"])], rules=[rule])
    before = shop.contents()

    assert desk.ask("DELETE FROM orders").code == "forbidden"
    assert desk.ask("INSERT INTO notes (body) SELECT value FROM vault.secrets").code == "forbidden"
    assert desk.ask("DELETE FROM vault.secrets RETURNING value").code == "forbidden"
    assert desk.ask("INSERT INTO notes (body) SELECT card FROM customers").code == "policy_denied"
    cautious = gateway.agent(agent="cautious", classes=["read", "write"])
    assert cautious.call("db_execute", sql="DELETE FROM notes").code == "forbidden"
    assert not gateway.events(kind="rehearsal")
    assert desk.ask("DELETE FROM customers WHERE id = 2").code == "forbidden"
    assert shop.contents() == before
    held = desk.held("INSERT INTO notes (body) SELECT count(*) FROM orders")
    assert desk.review(held).resources == ["public.notes", "public.orders"]


def test_the_requester_sees_rows_only_where_it_may_read(bare_desk, gateway):
    desk = bare_desk.install(grants=[(WRITING, ["*"]), (["read"], ["public.customers"])])

    held = desk.ask("DELETE FROM customers WHERE id = 1")
    failing = desk.ask("UPDATE vault.secrets SET id = value::int")
    violating = desk.ask("UPDATE orders SET total = -total WHERE id = 77")

    token = {"Authorization": f"Bearer {desk.agent.token}"}
    api = gateway.http.get(f"{gateway.url}/api/v1/operations/{held.id}/", headers=token).json()
    customers, orders = api["preview"]["effect"]["tables"]
    assert (len(customers["rows"]), orders["hidden"], orders["rows"]) == (1, True, [])
    assert "effect" not in held.envelope
    assert "437 in" not in str(api) + desk.page(held.id, "operator")
    rest = f"/operations/{held.id}/rows/?digest={api['digest']}&table=1"
    assert [gateway.client(p).get(rest).status_code for p in ("operator", "approver")] == [404, 200]
    assert "crown-jewel" not in failing.text
    assert "InvalidTextRepresentation" in failing.text
    assert ("orders_total_check" in violating.text, "77.00" in violating.text) == (True, False)


@pytest.mark.parametrize(
    "options", [{"sensitive": ["customers.card"]}, {"tools": {"execute": {"sensitive": ["card"]}}}]
)
def test_sensitive_columns_are_masked_until_an_approver_reveals_them(
    bare_desk, gateway, shop, options
):
    desk, before = bare_desk.install(**options), shop.contents()

    held = desk.held(
        "UPDATE customers SET card = '5500-9999' WHERE id = 1 RETURNING card AS c; "
        "UPDATE customers SET card = $1 WHERE id = 2",
        "5500-8888",
    )

    approver, digest = gateway.client("approver"), gateway.operation(held).digest
    row = f"/operations/{held}/rows/?digest={digest}&table=0&row=0"
    shown = [desk.page(held), approver.get(row).text, desk.approve(held)]
    shown += [
        approver.get(f"/api/v1/operations/{held}/").text,
        desk.page(desk.undo(held), "operator"),
    ]
    shown.append(receipts.issue(gateway.caller("auditor"), held, form="json").text)
    for each in map(str, shown):
        assert "4111-" not in each
        assert "5500-" not in each
    assert shop.contents() == before
    for revealed in (approver.post(f"/operations/{held}/reveal/"), approver.post(row)):
        assert "4111-0001" in revealed.text
    assert len(gateway.events(kind="operation.revealed")) == 2


def test_a_repeat_is_not_run_or_rehearsed_again(desk, shop, gateway):
    paying, setting = (
        "UPDATE orders SET total = total + 5 WHERE id = 1",
        "UPDATE notes SET body = 'a'",
    )
    inserting = "INSERT INTO notes VALUES (50, 'once')"
    done = {sql: desk.run(sql) for sql in (paying, inserting, setting)}
    assert desk.ask(setting).id == done[setting]
    shop.sql("UPDATE orders SET total = total * 2; UPDATE notes SET body = 'theirs'")

    for sql in (paying, inserting):
        again = desk.ask(sql)
        assert (again.id, again.envelope["replayed"]) == (done[sql], True)
        assert "counterseal_key" in again.envelope["next"]
    assert len(gateway.events(kind="rehearsal")) == 3
    assert shop.value("SELECT total FROM orders WHERE id = 1") == 12
    assert desk.held(setting) != done[setting]


def test_an_approver_may_narrow_a_statement_and_not_browse_with_it(desk, shop, gateway):
    held = desk.held("DELETE FROM notes WHERE id < 10")

    def edit(sql):
        digest = gateway.operation(held).digest
        return edits.edit_and_approve(gateway.caller("approver"), held, digest, {"sql": sql})

    for sql in (
        "DELETE FROM notes",
        "DELETE FROM customers",
        "UPDATE customers SET id = card::int",
    ):
        with pytest.raises(Refusal) as refusal:
            edit(sql)
        assert "4111" not in refusal.value.reason
    assert edit("DELETE FROM notes WHERE id < 3").status == "pending"
    assert desk.review(held).summary == "Deletes 2 rows in notes"
    gateway.approve(held, by="second-approver")
    assert (gateway.settled(held)["status"], shop.count("notes")) == ("verified", 18)


def test_a_standing_approval_covers_no_more_rows_than_were_seen(desk, gateway):
    sql = "UPDATE notes SET body = 'x' WHERE id <= $1"
    held = desk.held(sql, 3)
    standing.propose(
        gateway.caller("approver"),
        held,
        digest=gateway.operation(held).digest,
        within={"params": {"any": True}},
        max_uses=5,
        max_amount_minor=None,
        until=timezone.now() + timedelta(hours=1),
    )

    assert [desk.ask(sql, n).status for n in (2, 4)] == ["verified", "pending"]


def test_rehearsed_requests_are_not_decided_in_a_batch(desk, gateway):
    held = [desk.held("UPDATE notes SET body = 'x' WHERE id = $1", n) for n in (1, 2)]

    assert gateway.client("approver").get("/batch/", {"id": held}).status_code == 302


def test_rehearsals_are_limited_in_rate(bare_desk, gateway, shop, monkeypatch):
    monkeypatch.setattr("gateway.operations.upstream.rehearsing._minute", lambda: 0)
    limits = {"limits": {"rehearsals_per_minute": 2}}
    gateway.install(shop.configuration() | limits, {"shop-dsn": shop.dsn()})

    codes = [bare_desk.ask("DELETE FROM notes WHERE id = $1", n).code for n in (1, 2, 3)]

    assert codes == [None, None, "limit_exceeded"]


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        ("UPDATE customers SET name = NULL WHERE id = 1", 'null value in column "name"'),
        ("UPDATE notes SET id = (SELECT min(card) FROM customers)::int", "22P02"),
    ],
)
def test_an_error_quotes_no_sensitive_value(bare_desk, sql, words):
    reason = bare_desk.install(sensitive=["customers.card"]).ask(sql).envelope["reason"]

    assert words in reason
    assert "4111" not in reason


def test_a_sensitive_value_does_not_come_out_in_another_column(bare_desk, shop):
    shop.create("""
        CREATE VIEW cards AS SELECT id, card AS number FROM customers;
        CREATE TABLE log (line jsonb);
        CREATE FUNCTION log() RETURNS trigger LANGUAGE plpgsql AS
            'BEGIN INSERT INTO log VALUES (to_jsonb(OLD)); RETURN NULL; END';
        CREATE TRIGGER log AFTER DELETE ON customers FOR EACH ROW EXECUTE FUNCTION log();
    """)
    desk = bare_desk.install(sensitive=["customers.card"])
    for sql in [
        "UPDATE customers SET name = card || '' WHERE id = 1",
        "INSERT INTO notes (body) SELECT card FROM customers RETURNING body",
        "INSERT INTO notes (body) SELECT c.to_json::text FROM customers c",
        "INSERT INTO notes (body) SELECT d FROM customers c (a, b, c, d)",
        "INSERT INTO notes (body) SELECT number FROM cards",
        "UPDATE customers c SET email = NULL WHERE id = 2 RETURNING to_jsonb(c)",
        "UPDATE notes n SET body = '' FROM customers c WHERE c.id = n.id RETURNING *",
        "WITH c AS (UPDATE customers SET email = 'a' WHERE id = 2 RETURNING *) SELECT c FROM c",
        "DELETE FROM customers WHERE id = 2",
    ]:
        held = desk.held(sql)

        shown = [desk.review(held, "operator").effect, desk.approve(held)["result"]]

        assert "4111-" not in str(shown), sql
        shop.sql("UPDATE customers SET name = 'x'; UPDATE notes SET body = 'x'")


def test_an_ordinary_change_beside_a_sensitive_column_is_shown(bare_desk):
    desk = bare_desk.install(sensitive=["customers.card"])

    done = desk.run(
        "UPDATE customers c SET name = upper(c.name), card = card || '0' "
        "WHERE card = '4111-0001' RETURNING *"
    )

    assert desk.tables(done)["public.customers"]["rows"][0]["after"]["name"] == "ACME"
    [statement] = desk.gateway.settled(done)["result"]["structuredContent"]["statements"]
    assert statement["rows"] == [[1, "ACME", "acme@example.com", "[masked]"]]
