"""A command revokes; two running web processes, with everything cached, obey at once."""

import httpx2
import pytest

from tests.support.bank import SECRETS, Bank
from tests.support.stack import EVERY_CLASS, Stack
from tests.support.waiting import free_port


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("revocation")
    with Bank(folder) as bank, Stack(folder) as stack:
        stack.install(bank.configuration(), SECRETS)
        yield stack, bank, [stack.web().url, stack.web(port=free_port()).url]


def outcome(agent, url, tool, **arguments):
    try:
        answer = agent.call(tool, url=url, account="acme-1", **arguments)
    except httpx2.HTTPStatusError as error:
        return error.response.status_code
    return answer.get("limit") or answer["code"] or answer["status"]


def read_and_write(agent, url):
    return outcome(agent, url, "bank_get_account"), outcome(agent, url, "bank_set_limit", limit=5)


@pytest.mark.parametrize(
    ("subject", "refusal"),
    [
        (["token", "laptop"], 401),
        (["agent", "assistant"], 401),
        (["operator", "operator"], 401),
        (["target", "bank"], "target_suspended"),
        (["writes"], "writes_paused"),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_the_very_next_call_is_refused_in_every_process(running, subject, refusal):
    stack, bank, urls = running
    issue = ["token", "issue", "--operator=operator", "--agent=assistant", *EVERY_CLASS]
    name = "laptop" if subject[0] == "token" else subject[0]
    token, *_ = stack.batch([*issue, "--name", name])
    agent, approver = stack.agent(token.strip()), stack.person()
    held = agent.call("bank_set_limit", account="acme-1", limit=5)["operation_id"]
    assert [read_and_write(agent, url) for url in urls] == [(1000, "pending")] * 2

    foretold, told = stack.batch(["revoke", *subject, "--dry-run"], ["revoke", *subject])

    read = 1000 if subject == ["writes"] else refusal
    assert [read_and_write(agent, url) for url in urls] == [(read, refusal)] * 2
    assert f"Would stop: {held}" in foretold
    assert f"Stopped: {held}" in told
    stack.cli("restore", *subject)
    assert approver.review(held)["status"] == "revoked"
    assert bank.effects() == []
