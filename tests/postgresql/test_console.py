"""An admin with no configuration file adds, grants, changes and removes a database."""

import html
import socket

import pytest

from gateway.catalog import rulebook
from gateway.console.setup.checklist import Checklist
from gateway.operations.setup import config_warnings, configuration
from gateway.operations.upstream import pinning
from gateway.vault.models import Secret
from tests.pins.forms import Tab
from tests.support import browser as browsers

from .shop import PASSWORD, Shop

ADD = "/targets/_new/?kind=postgresql"


class Watched(Tab):
    def _show(self, response):
        assert response.status_code < 500
        assert PASSWORD not in response.text
        return " ".join(super()._show(response).split())


@pytest.fixture
def tab(gateway):
    return Watched(gateway)


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def add(tab, shop, **typed):
    tab.open(ADD)
    return tab.press("Connect", **{"name": "db", "dsn": shop.dsn(), "allow": "127.0.0.1", **typed})


def change(tab, **typed):
    tab.open("/targets/db/change/")
    return tab.press("Save", **typed)


def reader(shop):
    role = f"{shop.role}_reader"
    shop.sql(f"CREATE ROLE {role} LOGIN; GRANT SELECT ON ALL TABLES IN SCHEMA public TO {role}")
    return role


def address(shop):
    return f"127.0.0.1:{shop.server.port}/{shop.name}"


def settings():
    return rulebook.current("default").document.targets["db"]


def state():
    return pinning.served("default", "db").state


def secrets():
    return {secret.name: secret.reveal() for secret in Secret.objects.all()}


def errors_of(tab, field):
    return html.unescape(tab.page.partition(f'id="id_{field}_error"')[2].partition("</ul>")[0])


def warnings():
    return [text for _, text in config_warnings.in_(rulebook.current("default"), on_page=True)]


def test_from_the_form_to_a_verified_write_and_removal(tab, bare_desk, shop, gateway):
    role = reader(shop)
    review = add(tab, shop, read_dsn=shop.dsn(role), sensitive="customers.card\r\n")
    assert address(shop) in review
    assert "The target wrote this text" not in review
    assert secrets() == {"db-dsn": shop.dsn(), "db-read-dsn": shop.dsn(role)}
    assert settings().sensitive == ["customers.card"]
    assert PASSWORD not in configuration.source("default") + str(gateway.events())
    assert "db_query" not in bare_desk.agent.tools()

    page = tab.press("Approve")
    assert "Rehearsed and read back" in page
    for meaningless in ("Probe", "Pair with", "Not verifiable", "Operate", 'name="class-'):
        assert meaningless not in page
    assert address(shop) in tab.open("/targets/")
    assert '"resource": "none"' not in tab.open("/targets/db/tool/?tool=execute")

    tab.open("/targets/db/")
    tab.press("Grant", to="group:staff", classes=["read", "write"])
    assert bare_desk.query("SELECT current_user::text").data["rows"] == [[role]]
    assert bare_desk.query("SELECT * FROM vault.secrets").code == "forbidden"
    bare_desk.run("UPDATE notes SET body = 'new' WHERE id = 1")
    assert shop.value("SELECT body FROM notes WHERE id = 1") == "new"
    assert all(step.done for step in Checklist(gateway.caller("admin")).to_a_write)

    assert "The database itself is not touched" in tab.open("/targets/db/remove/")
    tab.press("Remove now")
    assert not rulebook.current("default").targets


def test_each_kind_has_only_its_own_fields(tab):
    tab.open(ADD)
    assert {"dsn", "read_dsn", "allow", "sensitive"} <= tab.form("Connect")["fields"].keys()
    assert not {"url", "openapi", "token", "pack"} & tab.form("Connect")["fields"].keys()
    assert "kind=postgresql" in tab.open("/targets/_new/")
    assert "dsn" not in tab.form("Connect")["fields"]


@pytest.mark.parametrize("field", ["dsn", "read_dsn"])
def test_a_string_that_fails_is_blamed_and_nothing_is_stored(tab, shop, closed_port, field):
    other = "read_dsn" if field == "dsn" else "dsn"
    for text, said in {
        shop.dsn("counterseal"): "The role is a superuser",
        shop.dsn(port=closed_port): "Connection refused",
        f"mysql://root:{PASSWORD}@127.0.0.1/shop": "It is not a PostgreSQL address",
    }.items():
        page = add(tab, shop, **{other: shop.dsn(), field: text})

        assert said in errors_of(tab, field)
        assert said not in errors_of(tab, other)
        assert "Enter it again" in errors_of(tab, other)
        assert "allow_superuser" not in page
        assert (secrets(), rulebook.current("default").targets) == ({}, {})


def test_a_private_address_names_the_field_that_permits_it(tab, shop):
    assert "network.allow" not in add(tab, shop, allow="")
    assert "add 127.0.0.1/32 to “Private addresses that it may use”." in errors_of(tab, "dsn")
    add(tab, shop, allow="the office")
    assert "such as 10.0.4.7/32" in errors_of(tab, "allow")
    assert not secrets()


def test_a_name_in_use_replaces_nothing(tab, desk, shop):
    assert "A target is already named db" in add(tab, shop)
    assert list(secrets()) == ["shop-dsn"]


def test_limits_change_without_the_string_and_take_effect(tab, desk, shop):
    assert "Nothing was changed" in change(tab)
    change(tab, max_rows="5", max_read_rows="2", timeout="9s", sensitive="card")

    assert (settings().timeout.seconds, settings().sensitive) == (9, ["card"])
    assert desk.ask("UPDATE notes SET body = 'x'").code == "limit_exceeded"
    assert len(desk.query("SELECT * FROM notes").data["rows"]) == 2
    assert secrets() == {"shop-dsn": shop.dsn()}
    change(tab, max_rows="0")
    assert errors_of(tab, "max_rows")
    assert settings().max_rows == 5


def test_a_new_password_keeps_the_approval_and_the_waiting_request(tab, desk, shop):
    held, version = desk.held("DELETE FROM notes WHERE id = 1"), rulebook.current("default").version
    rotated = shop.dsn().replace(PASSWORD, f"{PASSWORD}-2")
    change(tab, dsn=rotated)

    assert secrets() == {"shop-dsn": rotated}
    assert rulebook.current("default").version == version
    assert desk.approve(held)["status"] == "verified"


def test_another_database_is_confirmed_and_reviewed_first(tab, desk, shop, gateway):
    other, held = Shop(shop.server), desk.held("DELETE FROM notes WHERE id = 1")
    asked = change(tab, dsn=other.dsn())
    assert "db will be suspended" in asked
    assert address(other) in asked
    assert secrets() == {"shop-dsn": shop.dsn()}

    review = tab.press("Save and suspend", dsn=other.dsn())
    assert f"approved at <code>{address(shop)}</code>" in review
    assert f"leads to <code>{address(other)}</code>" in review
    assert desk.query("SELECT 1").code == "target_suspended"
    assert gateway.operation(held).status != "pending"
    tab.press("Approve")
    assert desk.query("SELECT current_database()::text").data["rows"] == [[other.name]]


def test_the_string_for_reads_can_be_added_and_dropped(tab, desk, shop):
    role = reader(shop)
    change(tab, read_dsn=shop.dsn(role))
    assert desk.query("SELECT current_user::text").data["rows"] == [[role]]
    change(tab, without_read_dsn="on")
    assert desk.query("SELECT current_user::text").data["rows"] == [[shop.role]]


def test_a_string_that_fails_is_saved_only_on_insisting(tab, desk, shop, closed_port):
    dead = shop.dsn(port=closed_port)
    change(tab, dsn=dead, timeout="7s")
    for _ in range(2):
        tab.press("Save all the same")
        assert "Enter it again" in errors_of(tab, "dsn")
    assert (secrets(), settings().timeout.seconds) == ({"shop-dsn": shop.dsn()}, 30)

    change(tab, dsn=dead)
    assert "It could not be read" in tab.press("Save all the same", dsn=dead)
    assert secrets() == {"shop-dsn": dead}


def test_a_secret_that_another_key_uses_is_not_overwritten(tab, bare_desk, shop):
    bare_desk.install(read_dsn={"secret": "shop-dsn"})
    weaker = shop.dsn(reader(shop))
    change(tab, read_dsn=weaker)
    assert secrets() == {"shop-dsn": shop.dsn(), "db-read-dsn": weaker}


def test_pairing_probing_and_classing_by_address_say_why_not(tab, desk):
    version = rulebook.current("default").version
    for tool in ("describe", "query", "execute"):
        assert "need no pairing" in tab.open(f"/targets/db/pair/?tool={tool}")
        assert "need no probe" in tab.open(f"/targets/db/probe/?tool={tool}")
    sent = {"version": version, "hash": state().pinned_hash, "class-2": "read"}
    assert "tells the class" in tab.client.post("/targets/db/classes/", sent, follow=True).text
    assert rulebook.current("default").version == version


def test_the_checklist_offers_a_first_write(bare_desk, shop, gateway):
    bare_desk.install()
    gateway.add("founder", ["admin", "operator"], ["staff"])
    steps = {step.title: step for step in Checklist(gateway.caller("founder")).to_a_write}
    assert steps["Pair a write with a read"].done
    tab = Watched(gateway, "founder")
    tab.open(dict(steps["See a write verified"].links)["Ask for a write here"])
    tab.press("Send the request", **{"argument-0": "DELETE FROM notes WHERE id = 2"})
    assert bare_desk.approve(tab.address.split("/")[2])["status"] == "verified"
    assert shop.count("notes") == 19

    bare_desk.install(rehearse=False)
    steps = {step.title: step for step in Checklist(gateway.caller("founder")).to_a_write}
    assert "Rehearsal is switched off" in steps["Pair a write with a read"].says


def test_the_access_page_agrees_with_the_gate(tab, bare_desk):
    rule = {"when": "effect != null && effect.rows <= 10", "then": "allow"}
    desk = bare_desk.install(grants=[(["read", "write"], ["public.notes"])], rules=[rule])
    ask = "/people/access/?operator=operator&agent=assistant&resource="

    page = tab.open(f"{ask}public.notes")
    assert "can call 3 of 3" in page
    assert "Inserts and updates only" in page
    assert page.count("Rule rule-0") == 1
    assert desk.ask("DELETE FROM notes WHERE id = 1").code == "forbidden"
    assert "can call 0 of 3" in tab.open(f"{ask}public.orders")
    assert desk.query("SELECT * FROM orders").code == "forbidden"


def test_grants_that_cannot_work_are_warned_of(bare_desk):
    desk = bare_desk.install(grants=[(["read", "write"], ["public.*", "tenant_*", "*"])])
    assert not warnings()
    desk.install(grants=[(["read"], ["notes"])])
    assert warnings() == [
        "'notes' matches nothing: a table is named with its schema, like 'public.notes'"
    ]
    assert desk.query("SELECT * FROM notes").code == "forbidden"
    desk.install(grants=[(["write"], ["public.*"])])
    assert "needs read on it through query" in warnings()[0]
    assert desk.ask("INSERT INTO notes (body) SELECT name FROM customers").code == "forbidden"


def test_rules_that_cannot_work_are_warned_of(bare_desk):
    for when, said in {
        'effect != null && effect.rows <= 10 && "public.notes" in effect.tables': None,
        'class == "write" && effect.rows <= 10': None,
        "effect.rows == 0": None,
        "effect != null && effect.row > 1": "did you mean `rows`?",
        'effect.tables == "public.notes"': "it is a list",
        'effect != null && "notes" in effect.tables': "like 'public.notes'",
        '"notes" in resources': "like 'public.notes'",
        'tool == "query" && effect != null': "it can never match",
        'tool == "execute" && effect.rows > 100': "execute on db that are not rehearsed",
        "effect.rows > 100": "it fails for calls of describe on db",
    }.items():
        bare_desk.install(rules=[{"when": when, "then": "deny"}])
        assert [said in each for each in warnings() if said] == ([True] if said else []), when
        assert said or not warnings(), when
    assert bare_desk.query("SELECT 1").code == "policy_error"


@pytest.mark.parametrize("viewport", [browsers.PHONE, browsers.DESKTOP], ids=["phone", "desktop"])
def test_the_pages_work_without_scripts_and_fit(gateway, shop, new_page, viewport, tmp_path):
    def look(name):
        page.screenshot(path=tmp_path / f"{name}.png", full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]
        assert PASSWORD not in page.content()

    page = new_page(viewport=viewport, java_script_enabled=False)
    browsers.sign_in(page, gateway.url, "admin", gateway.password)
    page.goto(f"{gateway.url}/targets/_new/")
    assert not page.locator("[name=openapi]").is_visible()
    page.select_option("[name=kind]", "http")
    assert page.locator("[name=openapi]").is_visible()
    page.get_by_role("link", name="PostgreSQL").click()
    for allow in ("", "127.0.0.1/32"):
        for name, value in {"name": "db", "dsn": shop.dsn(), "allow": allow}.items():
            page.fill(f"[name={name}]", value)
        look("add")
        page.get_by_role("button", name="Connect").click()
    look("review")
    page.get_by_role("button", name="Approve").click()
    look("target")
    page.get_by_role("link", name="Change").click()
    look("change")
    assert state().pinned_hash

    page = new_page(viewport=viewport)
    browsers.sign_in(page, gateway.url, "admin", gateway.password)
    for path in (ADD, "/targets/db/", "/targets/db/change/"):
        page.goto(gateway.url + path)
        browsers.assert_accessible(page)
