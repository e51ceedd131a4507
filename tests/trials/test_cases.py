"""`policy test`. Nothing here may touch a database, and pytest-django would refuse it."""

import json
import re

import pytest
from click.testing import CliRunner

from gateway.site.cli.policy import command
from tests.support.programs import ROOT
from tests.support.stack import Stack

MANUAL = (ROOT / "docs/policy-testing.md").read_text()
CONFIG, CASES = re.findall(r"```yaml\n(.*?)```", MANUAL, re.S)
PAY = {"tool": "bank_send_payment", "arguments": {"account": "acme-1", "cents": 600_000}}


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def invoke(cases, *options, config=CONFIG, **top):
        if isinstance(cases, dict):
            suite = {"defaults": {"groups": ["staff"]}, "cases": [{"name": "it", **cases}], **top}
            cases = json.dumps(suite).encode()
        (tmp_path / "cases.yaml").write_bytes(cases)
        (tmp_path / "counterseal.yaml").write_text(config)
        return CliRunner().invoke(command, ["test", "cases.yaml", *options])

    return invoke


def test_the_manuals_cases_pass_as_a_command_that_leaves_nothing_behind(tmp_path):
    (tmp_path / "counterseal.yaml").write_text(CONFIG)
    (tmp_path / "cases.yaml").write_bytes(CASES.replace("\n", "\r\n").encode("utf-16"))
    done = Stack(tmp_path).cli("policy", "test", tmp_path / "cases.yaml")

    assert done.stdout == "4 passed, 0 failed.\n"
    assert not (tmp_path / "data").exists()


def test_a_loosened_rule_fails_its_case_by_line(run):
    result = run(CASES.encode(), config=CONFIG.replace("500000", "5000000"))

    assert result.exit_code == 1
    assert result.output.startswith(re.search(r"```text\n(cases.yaml:.*?)```", MANUAL, re.S)[1])


@pytest.mark.parametrize(
    "wrong",
    [
        {"decision": "allow"},
        {"code": "forbidden"},
        {"class": "write"},
        {"quorum": 1},
        {"rules": []},
        {"approvers": ["legal"]},
        {"budgets": []},
    ],
)
def test_each_expectation_can_fail(run, wrong):
    assert run({**PAY, "expect": {"decision": "approve"}}).exit_code == 0
    assert run({**PAY, "expect": {"decision": "approve", **wrong}}).exit_code == 1


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"groups": []}, "forbidden"),
        ({"classes": ["read"]}, "forbidden"),
        ({"spent": {"daily-payments": 1_400_001}}, "budget_exceeded"),
        ({"arguments": {"account": "acme-1", "cents": -1}}, "invalid_arguments"),
    ],
)
def test_the_gates_refusals_are_seen(run, change, code):
    assert run({**PAY, **change, "expect": {"decision": "deny", "code": code}}).exit_code == 0


def test_a_misspelt_tool_does_not_pass_for_a_denial(run):
    result = run({**PAY, "tool": "send_payment", "expect": {"decision": "deny"}})
    assert result.exit_code == 1
    assert "Did you mean bank_send_payment?" in result.output


def test_the_explanation_has_every_rule_and_the_expressions_error(run):
    case = {**PAY, "expect": {"decision": "deny", "code": "policy_error"}}
    result = run(case, "--explain", config=CONFIG.replace("amount.minor", "args.sum"))

    assert result.exit_code == 0
    assert "rule large-payments (approve): cannot be evaluated" in result.output
    assert "budget daily-payments: matches" in result.output
    assert re.search(r"cause: .* failed: .*sum", result.output)


def test_a_tool_that_is_classified_by_state_takes_it_from_the_case(run):
    config = CONFIG.replace(
        "class: operate",
        "class: \"${{ before.known ? 'operate' : 'destructive' }}\"\n"
        "        observe: {tool: get_account, state: {}}",
    )
    held = {**PAY, "expect": {"decision": "approve"}}

    assert "give it as `before`" in run(held, config=config).output
    assert run({**held, "before": {"known": True}}, config=config).exit_code == 0
    assert "deny (forbidden)" in run({**held, "before": {"known": False}}, config=config).output


def test_saved_definitions_bring_the_input_check(run, tmp_path):
    schema = {"type": "object", "required": ["to"]}
    tools = {"tools": [{"name": "send_payment", "inputSchema": schema}]}
    (tmp_path / "bank.json").write_text(json.dumps(tools))
    case = {**PAY, "expect": {"decision": "deny", "code": "invalid_arguments"}}

    assert run(case).exit_code == 1
    assert run(case, definitions={"bank": "bank.json"}).exit_code == 0


def test_packs_and_openapi_documents_need_no_target(run, tmp_path):
    operation = {"operationId": "wipe", "responses": {"204": {"description": "Gone"}}}
    api = {"openapi": "3.0.3", "info": {}, "paths": {"/all": {"delete": operation}}}
    (tmp_path / "api.json").write_text(json.dumps(api))
    targets = {
        "files": {"kind": "mcp", "command": ["server", "/srv"], "pack": "filesystem"},
        "api": {"kind": "http", "url": "https://api.example", "openapi": "api.json", "raw": True},
    }
    everything = {"classes": ["read", "write", "destructive"], "resources": ["*"]}
    grants = [{"to": "group:staff", "target": name, **everything} for name in targets]
    config = json.dumps({"version": 1, "targets": targets, "grants": grants})

    for tool, arguments, expected in [
        ("files_read_text_file", {"path": "/srv/a"}, {"decision": "allow", "class": "read"}),
        ("api_wipe", {}, {"decision": "approve", "class": "destructive"}),
        ("api_request", {"method": "DELETE", "path": "/all"}, {"decision": "approve"}),
    ]:
        result = run({"tool": tool, "arguments": arguments, "expect": expected}, config=config)
        assert result.exit_code == 0, result.output


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "cases.yaml:1: this file must be a mapping"),
        ("cases: []", "cases.yaml:1: cases: "),
        ("cases:\n- name: a\n  tool: b\n", "cases.yaml:2: cases[0]: `expect` is missing"),
        (CASES.replace("quorum", "quorom"), "did you mean `quorum`"),
        ("cases:\n\t- a", "cases.yaml:2: YAML is indented with spaces"),
        ("#" * 2_000_000, "at most"),
    ],
    ids=range(6),
)
def test_a_bad_file_is_named_with_its_line(run, text, message):
    result = run(text.encode())
    assert result.exit_code == 1
    assert message in result.output
