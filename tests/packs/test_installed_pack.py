"""A pack that another package brings, with the manual's own example."""

import importlib
import shutil
import sys

import pytest

from gateway import packs
from gateway.catalog import rulebook
from gateway.config import expressions, loading
from gateway.config.loading import Invalid
from gateway.operations.setup import configuration, drafts
from gateway.operations.upstream import pinning
from gateway.packs import installed
from tests.http_targets import steps
from tests.http_targets.shop import Shop
from tests.http_targets.steps import approved, payload
from tests.support.waiting import wait_for

from . import own

CODE = own.FILES["acme_bank/__init__.py"]
RULE = {
    "name": "not-acme",
    "when": 'target == "bank" && acme_bank.company(args.account) != "acme"',
    "then": "deny",
}


def restart():
    sys.modules.pop("acme_bank", None)
    importlib.invalidate_caches()
    for cached in (installed.load, installed._entry_points, packs._as_module, packs.functions_in):
        cached.cache_clear()
    for cached in (expressions._compile, expressions._pack_calls):
        cached.cache_clear()
    rulebook._compiled.clear()


@pytest.fixture
def site(tmp_path, monkeypatch):
    own.lay_out_package(tmp_path / "site")
    monkeypatch.syspath_prepend(tmp_path / "site")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    restart()
    yield tmp_path / "site"
    restart()


@pytest.fixture
def agent(gateway, bank, site, tmp_path):
    written = own.configuration(bank, "acme-bank", rules=[RULE])
    written["grants"][0]["resources"] = ["*"]
    return own.install(gateway, bank, tmp_path, written)


def parse(pack="acme-bank", when="true"):
    target = {"kind": "mcp", "url": "https://bank.example/mcp", "pack": pack}
    written = {"version": 1, "targets": {"bank": target}, "rules": [RULE | {"when": when}]}
    return loading.parse(repr(written).encode())


def test_its_functions_and_its_prepare_serve_contracts_and_rules(gateway, bank, agent):
    held = agent.call("bank_set_limit", account="ACME-1", limit=7)

    assert payload(gateway, held).card["summary"] == "Set the card limit at acme to 7"
    assert approved(gateway, held)["status"] == "verified"
    assert bank.limit("acme-1") == 7
    assert agent.call("bank_set_limit", account="Globex-1", limit=7).code == "policy_denied"
    assert "such as acme-1" in agent.call("bank_set_limit", account=1, limit=7).text


BREAKAGES = {
    "is not installed": shutil.rmtree,
    "cannot be loaded (SystemExit)": lambda site: own.lay_out_package(site, "raise SystemExit"),
    "is not the version": lambda site: own.lay_out_package(site, CODE.replace("[0]", "[-1]")),
}


@pytest.mark.parametrize("reason", BREAKAGES)
def test_without_its_pack_a_target_is_disabled_and_nothing_else(gateway, bank, site, agent, reason):
    held = agent.call("bank_set_limit", account="acme-1", limit=7)
    BREAKAGES[reason](site)
    restart()

    refused = agent.call("bank_get_account", account="acme-1")
    assert refused.code == "tool_disabled" and f"the pack acme-bank {reason}" in refused.text
    assert not [name for name in agent.tools() if name.startswith("bank_")]
    state, admin = pinning.refresh("default", "bank"), gateway.client("admin")
    assert reason in state.error and not state.suspended_at
    assert reason in admin.get("/targets/bank/").content.decode()
    assert (
        "card limit at acme" in admin.get(f"/operations/{held.id}/", follow=True).content.decode()
    )
    assert 'value="acme-bank" selected' in admin.get("/targets/bank/change/").text

    elsewhere = agent.call("other_set_limit", account="acme-2", limit=9)
    assert approved(gateway, elsewhere)["status"] == "verified"
    assert (bank.limit("acme-2"), gateway.operation(held.id).status) == (9, "pending")

    text = configuration.source("default").replace("30s", "29s")
    drafts.apply(gateway.caller("admin"), text, based_on=rulebook.current("default").version)
    assert agent.call("bank_get_account", account="acme-1").code == "tool_disabled"
    assert bank.limit("acme-1") != 7


def test_an_approved_call_waits_until_its_pack_is_back(gateway, bank, site, tmp_path):
    agent = own.install(gateway, bank, tmp_path, own.configuration(bank, "acme-bank"))
    held = agent.call("bank_set_limit", account="acme-1", limit=7)
    shutil.rmtree(site)
    restart()

    gateway.approve(held.id)
    wait_for(lambda: "is not installed" in (payload(gateway, held).reason or ""))
    assert bank.limit("acme-1") != 7

    own.lay_out_package(site)
    restart()
    assert gateway.settled(held.id)["status"] == "verified"
    assert bank.limit("acme-1") == 7


def test_applying_new_code_voids_what_waits(gateway, bank, site, agent, tmp_path):
    held = agent.call("bank_set_limit", account="acme-1", limit=7)
    own.lay_out_package(site, CODE.replace(".lower()", ".strip().lower()"))
    restart()

    assert "acme-bank has changed" in own.run_config("apply", tmp_path).output
    assert gateway.operation(held.id).code == "contract_changed"
    assert not agent.call("bank_get_account", account=" acme-1").is_error


@pytest.mark.parametrize("body", ["raise KeyError(arguments)", "return None"])
def test_a_prepare_that_fails_lets_nothing_through(gateway, bank, site, tmp_path, body, caplog):
    own.lay_out_package(site, CODE.replace('account = arguments.get("account")', body))
    agent = own.install(gateway, bank, tmp_path, own.configuration(bank, "acme-bank"))

    assert agent.call("bank_get_account", account="acme-77").code == "policy_error"
    assert "acme-bank" in caplog.text and "acme-77" not in caplog.text


@pytest.mark.parametrize(
    ("pack", "when", "message"),
    [
        ("acme-bank", "acme_bank.compny(args.a) == 1", r"it has company\(account\)"),
        ("acme-bank", "acme_bank.company(1, 2) == 1", r"it has company\(account\)"),
        ("acme-bank", "company(args.a) == 1", "undeclared reference to 'company'"),
        ("memory", "acme_bank.company(args.a) == 1", "undeclared reference to 'acme_bank'"),
        ("acme", "true", "no pack is named 'acme'; there are acme-bank, filesystem"),
    ],
)
def test_a_wrong_name_is_refused_when_it_is_written(site, pack, when, message):
    with pytest.raises(Invalid, match=message):
        parse(pack, when)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import nothing_of_the_kind", r"\(ModuleNotFoundError\): No module named"),
        ("pack = {}", "acme_bank:pack is not a gateway.packs.Pack"),
        (CODE.replace("[company]", "[lambda a: a]"), "needs a name of its own"),
        (CODE.replace("bank.yaml", "gone.yaml"), r"No such file .*gone.yaml"),
    ],
    ids=["import", "type", "lambda", "contracts"],
)
def test_a_broken_pack_is_refused_only_where_it_is_named(site, code, message):
    own.lay_out_package(site, code)

    assert parse("memory").document.targets["bank"].pack == "memory"
    assert "acme_bank" not in sys.modules
    with pytest.raises(Invalid, match=message):
        parse()


def test_a_package_takes_no_name_that_has_a_meaning(site):
    points = "".join(f"{name} = acme_bank:pack\n" for name in ("memory", "args", "a_b"))
    (site / "acme_bank-1.0.dist-info/entry_points.txt").write_text(f"[{installed.GROUP}]\n{points}")

    assert expressions.EVERY <= installed.RESERVED
    assert parse("memory").document.targets["bank"].pack == "memory"
    for name in ("args", "a_b"):
        with pytest.raises(Invalid, match="needs another name"):
            parse(name)


def test_a_method_of_a_variable_is_not_taken_for_a_packs_function():
    scope = expressions.Scope({"args": {"names": ["ab"], "text": "x.y("}})

    assert scope.holds('args.names.all(n, n.startsWith("a")) && args.text.contains("x.y(")')
    assert scope.holds("cel.bind(all, args.names, all.size() == math.greatest(0, 1))")


def test_a_pack_may_bring_the_description_of_an_api(gateway, site):
    own.lay_out_package(
        site, CODE.replace("prepare=prepare", "openapi=Path(__file__).parent / 'a'")
    )
    (site / "acme_bank/bank.yaml").write_text("tools: {getItem: {class: read, resource: none}}")
    with Shop() as shop:
        (site / "acme_bank/a").write_bytes(shop.document)
        target = {key: value for key, value in shop.target().items() if key != "openapi"}
        agent = steps.install(gateway, "shop", target | {"pack": "acme-bank"})
        assert agent.call("shop_getItem", id="1").data["name"] == "Lamp"
        assert "shop_editItem" not in agent.tools()
        with pytest.raises(Invalid, match="not for a target of kind mcp"):
            parse()

        shutil.rmtree(site)
        restart()

        assert agent.call("shop_getItem", id="1").code == "tool_disabled"
        assert not pinning.refresh("default", "shop").suspended_at
