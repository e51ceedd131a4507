"""What the command line says about a database."""

import json
import socket
from pathlib import Path

import psycopg
import pytest
from click.testing import CliRunner

from gateway.operations.setup import secrets
from gateway.operations.upstream import pinning
from gateway.site.cli import config, doctor, policy, tools
from tests.support.waiting import wait_for

from .shop import PASSWORD, Shop

SMALL = 'effect != null && effect.rows <= 10 && effect.tables == ["public.notes"]'


def run(module, *arguments):
    result = CliRunner().invoke(module.command, list(map(str, arguments)))
    said = f"{result.output}{result.exception if result.exit_code else ''}"
    assert PASSWORD not in said
    return said


def written(tmp_path, document, name="counterseal.yaml"):
    (tmp_path / name).write_text(json.dumps(document, indent=1))
    return tmp_path / name


def store(name, value):
    secrets.store("default", name, value, actor="host")


def with_a_wrong_password(shop):
    """The test server trusts everyone else."""
    role = f"{shop.role}_asked"
    shop.sql(f"CREATE ROLE {role} LOGIN PASSWORD 'another one'")
    rules = Path(shop.value("SHOW hba_file"))
    rules.write_text(f"host all {role} 127.0.0.1/32 scram-sha-256\n{rules.read_text()}")
    shop.sql("SELECT pg_reload_conf()")

    def refused():
        try:
            psycopg.connect(shop.dsn(role)).close()
        except psycopg.OperationalError:
            return True
        return False

    wait_for(refused)
    return shop.dsn(role)


@pytest.mark.parametrize("key", ["dsn", "read_dsn"])
def test_each_command_names_the_string_that_fails(gateway, shop, tmp_path, key):
    other = "read_dsn" if key == "dsn" else "dsn"
    file = written(tmp_path, shop.configuration(**{key: {"secret": "x"}, other: {"secret": "ok"}}))
    store("ok", shop.dsn())
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for value, said in {
            None: "The secret x is not set",
            shop.dsn(port=closed.getsockname()[1]): "Connection refused",
            with_a_wrong_password(shop): "password authentication failed",
            shop.dsn("counterseal"): "superuser",
            f"{PASSWORD} oops": "is not a PostgreSQL address",
        }.items():
            if value:
                store("x", value)
            applied = run(config, "apply", file)
            assert f"targets.db.{key}: cannot be used" in applied
            assert said in applied
            for output in (
                run(doctor),
                *(run(tools, c, "db") for c in ("approve", "list", "diff")),
            ):
                assert said in output.partition(f"With {key}: ")[2]
                assert f"With {other}" not in output
    assert f"{key} is x" in run(doctor)
    assert not pinning.served("default", "db").state.pinned_hash


def test_the_address_guard_names_its_key(gateway, shop, tmp_path):
    document = shop.configuration(read_dsn={"secret": "shop-dsn"}, network={"allow": []})
    store("shop-dsn", shop.dsn())
    gateway.apply(document)
    checked, examined = run(config, "check", written(tmp_path, document)), run(doctor)

    for key in ("dsn", "read_dsn"):
        assert f"targets.db.{key}: 127.0.0.1 is a loopback address" in checked
        assert f"With {key}: 127.0.0.1 is a loopback address" in examined
    assert "add 127.0.0.1/32 to targets.db.network.allow" in examined


def test_check_finds_an_unset_or_miswritten_string_without_connecting(gateway, shop, tmp_path):
    file = written(tmp_path, shop.configuration(read_dsn={"secret": "reader"}))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        store("shop-dsn", shop.dsn(port=listener.getsockname()[1]))
        assert "targets.db.read_dsn: the secret is not set yet" in run(config, "check", file)
        store("reader", f"postgresql://reader:{PASSWORD}@/shop")
        checked = run(config, "check", file)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()

    assert "targets.db.read_dsn: The secret reader must name a host" in checked
    assert "targets.db.dsn" not in checked


def test_approving_shows_the_database_and_a_move_shows_both(gateway, shop):
    store("shop-dsn", shop.dsn())
    gateway.apply(shop.configuration())
    here = f"127.0.0.1:{shop.server.port}/{shop.name}"

    assert f"Database: {here}\n" in run(tools, "approve", "db", "--yes")
    assert "execute (write or destructive, rehearsed and read back" in run(tools, "list", "db")
    assert f"answers at {here}" in run(doctor)

    store("shop-dsn", (other := Shop(shop.server)).dsn())
    there = here.replace(shop.name, other.name)
    assert f"suspended: approved at {here}, and now at {there}" in run(doctor)
    assert f"Database: {here} when approved, and now {there}" in run(tools, "diff", "db")


def test_cases_need_no_database_of_either_kind(tmp_path):
    """pytest-django refuses any query here, and the target has no secret."""

    def case(decision, tool="db_execute", **found):
        given = {"name": "it", "tool": tool, "arguments": {"sql": "…"}, "groups": ["staff"]}
        return {**given, "expect": {"decision": decision}} | ({"found": found} if found else {})

    def outcome(*cases):
        return run(policy, "test", written(tmp_path, {"cases": cases}, "cases.yaml"), "--explain")

    classes = ["read", "write", "destructive"]
    document = {
        "version": 1,
        "targets": {"db": {"kind": "postgresql", "dsn": {"secret": "unset"}}},
        "grants": [
            {"to": "group:staff", "target": "db", "classes": classes, "resources": ["public.*"]}
        ],
        "rules": [{"name": "small", "when": SMALL, "then": "allow"}],
    }
    written(tmp_path, document)
    notes = ["public.notes"]

    passed = outcome(
        case("allow", changes=notes, rows=10),
        case("approve", changes=notes, rows=11),
        case("approve", changes=notes, rows=1, destructive=True),
        case("approve", changes=notes, destructive=True),
        case("deny", changes=notes, reads=["vault.secrets"], rows=1),
        case("allow", "db_query", reads=notes),
        case("deny", "db_query", reads=["vault.secrets"]),
    )
    assert "7 passed, 0 failed" in passed
    assert "effect.rows 11, effect.tables ['public.notes']" in passed
    assert "expected allow, got approve" in outcome(case("allow", changes=notes, rows=11))
    assert "give it as `found`" in outcome(case("allow"))


def test_a_simulation_replays_a_statement_from_its_stored_effect(desk, shop, tmp_path):
    small = desk.run("UPDATE notes SET body = 'x' WHERE id <= 3")
    large = desk.held("UPDATE notes SET body = 'y'")
    deleting = desk.held("DELETE FROM customers WHERE id = 2")
    shop.sql(f"ALTER ROLE {shop.role} NOLOGIN")

    def simulate(**options):
        return run(policy, "simulate", written(tmp_path, shop.configuration(**options)))

    assert "0 of 3 operations" in simulate()
    looser = simulate(rules=[{"when": SMALL, "then": "allow"}])
    assert (small in looser, large in looser) == (True, False)
    assert "would be: allow (looser)" in looser
    # The cascade into orders is part of what was stored.
    narrower = simulate(grants=[(["read", "write", "destructive"], ["*.notes", "*.customers"])])
    assert "1 of 3 operations" in narrower
    assert deleting in narrower
