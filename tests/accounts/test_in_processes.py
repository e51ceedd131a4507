"""Two web processes, a worker and the command line share one rotating grant."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.stack import EVERY_CLASS, PASSWORD, Stack
from tests.support.waiting import free_port

from .conftest import PAGE, configuration, consent

pytestmark = pytest.mark.extended


def test_processes_that_all_need_a_new_token_spend_the_old_one_once(hosted, tmp_path):
    (path := tmp_path / "counterseal.yaml").write_text(json.dumps(configuration(hosted.target())))
    add = ["user", "add", "--password-stdin"]
    with Stack(tmp_path) as stack:
        stack.token = stack.batch(
            ([*add, "operator", "--role=operator", "--group=staff"], PASSWORD),
            ([*add, "approver", "--role=approver", "--role=admin"], PASSWORD),
            ["config", "apply", path],
            ["token", "issue", "--operator=operator", "--agent=assistant", *EVERY_CLASS],
        )[-1].strip()
        stack.worker()
        urls = [stack.web().url, stack.web(port=free_port()).url]
        browser, agent = stack.person("operator").http, stack.agent()
        form = {"csrfmiddlewaretoken": browser.cookies["csrftoken"]}
        address = browser.post(stack.url + PAGE, data=form).headers["Location"]
        assert browser.get(urls[1] + consent(browser, address, "north")).status_code == 302
        stack.cli("tools", "approve", "notes", "--as", "operator", "--yes")
        held = agent.call("notes_set_note", name="plan", text="new")["operation_id"]

        def whoami(url):
            return agent.result("notes_whoami", {}, url=url).get("structuredContent")

        for round_ in (1, 2, 3):
            hosted.expire_access_tokens()
            if round_ == 3:
                stack.person().approve(held)
            with ThreadPoolExecutor(8) as threads:
                assert list(threads.map(whoami, urls * 4)) == [{"user": "north"}] * 8
            assert (hosted.refreshes, hosted.reuses) == (round_, 0)
        agent.wait(held, "verified")

        stack.cli("revoke", "operator", "operator")
        assert not hosted.has_grant("north")
        written = [stack.logs().encode()]
        written += [file.read_bytes() for file in tmp_path.glob("data/*") if file.is_file()]
        assert not [token for token in hosted.issued for each in written if token.encode() in each]
