"""A valid configuration that cannot do what it seems to is warned of, and a sound one is not."""

import json
import re
import subprocess
import sys

import pytest

from gateway.catalog import rulebook
from gateway.config import loading, safeyaml
from gateway.identity.models import Workspace
from gateway.operations.setup import (
    config_warnings,
    contract_warnings,
    grant_warnings,
    rule_warnings,
    secrets,
)
from tests.audit.helpers import run
from tests.console.helpers import words
from tests.support.bank import SECRETS
from tests.support.programs import ROOT
from tests.support.stack import Stack


@pytest.fixture
def config(gateway, bank):
    gateway.install(bank.configuration(), SECRETS)
    return bank.configuration()


def warnings(config):
    parsed = loading.parse(json.dumps(config).encode())
    return [each.message for each in config_warnings.about("default", parsed, connect=False)]


def assert_each(cases, warn):
    """One installation serves every case. `expected` is part of the only warning, or empty."""
    for given, expected in cases:
        found = warn(given)
        assert len(found) == bool(expected) and expected in "".join(found), (given, found)


CONDITIONS = [
    ('tool == "bank_set_limit"', "rules use the target's own, `set_limit`"),
    ('"bank_set_limit" != tool', "`set_limit`"),
    ('tool in ["send_payment", "close_acount"]', "did you mean `close_account`?"),
    ("amount != null && amount.minr > 5", "`amount` has no field 'minr'; did you mean `minor`?"),
    ('amount["minr"] > 5', "no field 'minr'"),
    ("amount.?minr.orValue(0) > 5", "no field 'minr'"),
    ("resources.exists(r, r == operator.nam)", "no field 'nam'"),
    ('target == "bnak"', "did you mean `bank`?"),
    ('class == "writes"', "the classes are"),
    ('amount != null && amount.currency == "eur"', "capitals"),
    ('resources == "acme-1"', "it is a list"),
    ('agent == "bot"', "`agent.name`"),
    ('tool.startsWith("bank_")', "can never match"),
    ('tool == "set_limit" && class == "read"', "can never match"),
    ('tool == "set_limit" && amount != null && amount.minor > 5', "can never match"),
    ('tool == "set_limit" && args.cents > 5', "has the argument 'cents'"),
    ("has(args.limt)", "did you mean `limit`?"),
    ('tool == "set_limit" && args.limit > 5', ""),
    ("has(args.cents) && args.cents > 5", ""),
    ("amount != null && amount.minor > 5", ""),
    ('tool == "get_note"', ""),
    ('args.account == "tool == \\"bank_set_limit\\"" // amount.minr', ""),
    ('resources.exists(tool, tool == "acme-1")', ""),
    ('[{"minr": 1}].all(amount, amount.minr == 1)', ""),
    ('cel.bind(target, "x", target == "x")', ""),
    ('"finance" in operator.groups && workspace == "default"', ""),
    (" || ".join(f'args.account == "{n}"' for n in range(200)), ""),
]


def test_a_condition_that_cannot_match_is_warned_of(config):
    def rule(when):
        return warnings(config | {"rules": [{"name": "r", "when": when, "then": "deny"}]})

    assert_each(CONDITIONS, rule)
    budget = {"name": "b", "limit": {"count": 1}, "per": "day", "by": "agent"}
    [warning] = warnings(config | {"budgets": [{**budget, "when": 'tool == "bank_pay_once"'}]})
    assert warning.startswith("budgets[0].when")


def test_before_a_review_only_what_is_certain_is_said_of_a_rule(gateway, bank):
    def rule(when):
        rules = [{"name": "r", "when": when, "then": "deny"}]
        return [
            each for each in warnings(bank.configuration() | {"rules": rules}) if "when" in each
        ]

    assert_each([('tool == "bank_set_limit"', "`set_limit`"), ('tool == "not_seen_yet"', "")], rule)


def test_a_pairing_that_names_no_real_field_is_warned_of(config):
    tools = config["targets"]["bank"]["tools"]
    sound = tools["set_limit"]
    observe = sound["observe"]

    def contract(changes):
        tools["set_limit"] = sound | changes
        return warnings(config)

    cases = [
        ({}, ""),
        ({"expect": {"limit": "${{ args.limt }}"}}, "no argument 'limt'; did you mean `limit`?"),
        ({"resource": "${{ args.acount }}"}, "resource: the tool has no argument 'acount'"),
        ({"summary": "Was ${{ before.limt }}"}, "the observed state has no key 'limt'"),
        ({"observe": observe | {"args": {}}}, "get_account needs the argument 'account'"),
        ({"observe": observe | {"args": {"account": "a", "id": 1}}}, "has no argument 'id'"),
        ({"observe": observe | {"state": {"limit": "${{ result.limit }}"}}}, "no field 'limit'"),
        ({"observe": observe | {"absent": "result.error"}}, "did you mean `is_error`?"),
        ({"inject": {"limit": 5}, "failed_when": 'reply.text == "no"'}, ""),
    ]
    assert_each(cases, contract)


def test_a_grant_that_grants_nothing_is_warned_of(config):
    [sound] = config["grants"]
    cases = [
        ({}, ""),
        ({"resources": []}, "its list of resources is empty"),
        ({"tools": []}, "its list of tools is empty"),
        ({"agents": []}, "its list of agents is empty"),
        ({"classes": ["destructive"]}, "it grants nothing: destructive calls need write"),
        ({"classes": ["read", "destructive"]}, "that class is not granted"),
        ({"classes": ["operate"], "tools": ["get_*"]}, "none of its tools has the class operate"),
        ({"tools": ["find_payments"]}, "its tools name no resource"),
        ({"tools": ["find_payments"], "resources": ["*"]}, ""),
        ({"tools": ["get_account", "bank_set_limit"]}, "grants use its own, `set_limit`"),
        ({"to": "group:finance"}, "has the role operator"),
        ({"to": "user:Operator"}, "nobody is user:Operator"),
    ]
    assert_each(cases, lambda changes: warnings(config | {"grants": [sound | changes]}))


def test_the_command_and_the_review_page_warn_each_in_their_own_terms(gateway, config, tmp_path):
    config["rules"] = [{"name": "r", "when": 'tool == "bank_set_limit"', "then": "deny"}]
    (file := tmp_path / "counterseal.yaml").write_text(source := json.dumps(config, indent=1))
    assert "blank" in run("secret", "set", "bank-token", input=" \n").stderr

    said = run("config", "check", file).stderr
    form = {"source": source, "step": "review", "based_on": 1}
    shown = words(gateway.client("admin").post("/configuration/", form))

    assert "`set_limit`" in said and "`set_limit`" in shown
    assert "the secret is blank; run `counterseal secret set bank-token`" in said
    assert "the secret is blank; set bank-token under Configuration, Secrets" in shown


def test_the_page_does_not_put_a_blank_in_place_of_a_secret(gateway, config):
    admin, path = gateway.client("admin"), "/configuration/secrets/"

    refused = admin.post(path, {"name": "bank-token", "value": " \r\n"})

    assert refused.status_code == 400 and "blank" in words(refused)
    assert not gateway.agent().call("bank_get_account", account="acme-1").is_error
    assert "Blank" not in words(admin.get(path))
    secrets.store("default", "bank-token", " ", actor="host")
    assert "Blank" in words(admin.get(path))


@pytest.mark.django_db
def test_the_manuals_examples_get_no_such_warning():
    workspace = Workspace.objects.create(name="default")
    # The files of own.md refer to each other, and tests/packs runs them together.
    pages = [page for page in (ROOT / "docs").rglob("*.md") if page.name != "own.md"]
    text = "".join(page.read_text() for page in pages)
    examples = re.findall(r"^```yaml\n(.*?)^```", text, re.S | re.M)
    assert len(examples) > 10
    for example in examples:
        if "cases" not in (keys := safeyaml.load(example)):
            whole = example if "version" in keys else f"version: 1\n{example}"
            book = rulebook.build(workspace, loading.parse(whole.encode()).document)
            found = [*rule_warnings.in_(book), *contract_warnings.in_(book)]
            found += grant_warnings.in_(book, [])
            # The workspace has no people, which no example can help.
            of_people = re.compile("nobody is|with a passkey; there are 0")
            assert [each for each in found if not of_people.search(each[1])] == [], example


@pytest.mark.extended
def test_the_demo_gets_no_warning(tmp_path):
    with Stack(tmp_path) as stack:
        seed = "import django; django.setup(); from gateway.site import demo; demo.seed()"
        stack.environment["DJANGO_SETTINGS_MODULE"] = "gateway.site.settings"
        stack.cli("migrate")
        subprocess.run([sys.executable, "-c", seed], env=stack.environment, check=True)
        (file := tmp_path / "demo.yaml").write_text(stack.cli("config", "export").stdout)

        assert "rules:" in file.read_text()
        assert stack.cli("config", "check", file).stderr == ""
