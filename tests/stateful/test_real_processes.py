"""Sessions under `serve`, and among two webs and two workers on PostgreSQL and Redis."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support import programs
from tests.support.stack import EVERY_CLASS, Stack
from tests.support.waiting import free_port, wait_for

pytestmark = pytest.mark.extended


def look(agent, url=None):
    seen = agent.result("web_look", {}, url=url)
    assert not seen.get("isError"), seen
    return seen["structuredContent"]


def go(agent, page, url=None):
    result = agent.result("web_go", {"url": page}, url=url)
    return result["_meta"]["dev.counterseal/operation"]


def test_under_serve(tabs, tmp_path):
    with Stack(tmp_path) as stack:
        serve, agent = stack.install(tabs.configuration()).serve(), stack.agent()
        assert go(agent, "page-two")["status"] == "verified"
        seen = look(agent)
        assert seen["page"] == "page-two"

        # The worker holds this one, since an allowed write is read at execution.
        os.kill(seen["holder"], signal.SIGKILL)
        wait_for(lambda: not tabs.runs(seen["pid"], seen["helper"]))
        assert agent.call("web_look")["code"] == "session_lost"
        fresh = look(agent)
        assert fresh["page"] == "about:blank"
        assert fresh["holder"] != seen["holder"]

        # The web process holds it now, and stays for the write that the worker is sending.
        held = go(agent, "held-1")["operation_id"]
        tabs.hold()
        stack.person().approve(held)
        wait_for(lambda: "held-1" in tabs.visits)
        threading.Timer(2, tabs.release).start()
        assert serve.stop() == 0
        assert not tabs.runs(fresh["pid"], fresh["helper"])
        stack.web()
        assert agent.operation(held)["status"] == "verified"
        assert "was stopped" in agent.call("web_look")["reason"]
        assert "Traceback" not in stack.logs()


def test_in_production(tabs, tmp_path, postgresql, redis_server):
    shared = {"database_url": postgresql.create_database(), "redis_url": redis_server.url}
    with Stack(tmp_path, **shared, lease_seconds=4, worker_threads=2) as stack:
        stack.install(tabs.configuration())
        for start in (stack.worker, stack.worker, stack.scheduler):
            start()
        first, second = stack.web(port=free_port()), stack.web()
        stack.wait_until_ready()
        agent, person = stack.agent(), stack.person()

        # More agents than worker threads, whose first calls race for their sessions.
        issue = ["token", "issue", "--operator=operator", *EVERY_CLASS]
        tokens = stack.batch(*([*issue, f"--agent=a{number}"] for number in range(5)))

        def browse(number):
            own = stack.agent(tokens[number].strip())
            with ThreadPoolExecutor(4) as threads:
                seen = threads.map(partial(look, own), [first.url, second.url] * 2)
                assert len({each["tab"] for each in seen}) == 1
            own.wait(go(own, f"page-{number}")["operation_id"], "verified")
            return [look(own, web.url)["page"] for web in (first, second)]

        with ThreadPoolExecutor(5) as threads:
            assert list(threads.map(browse, range(5))) == [[f"page-{n}"] * 2 for n in range(5)]

        # Its holder is killed under one write, while another waits for a person.
        seen = look(agent, first.url)
        sent, waiting = (go(agent, page)["operation_id"] for page in ("held-1", "held-2"))
        tabs.hold()
        person.approve(sent)
        wait_for(lambda: "held-1" in tabs.visits)
        first.kill()
        wait_for(lambda: not tabs.runs(seen["pid"], seen["helper"]))
        tabs.release()
        assert agent.wait(waiting, "stale")["code"] == "session_lost"
        assert agent.call("web_look")["code"] == "session_lost"
        assert look(agent, first.start().url)["page"] == "about:blank"
        assert agent.wait(sent, "unknown")["executed"] == "unknown"

        # A frozen holder is given up when its lease ends, and ends its child when it wakes.
        seen = look(agent)
        os.kill(first.child.pid, signal.SIGSTOP)
        wait_for(lambda: agent.call("web_look")["code"] == "session_lost")
        assert look(agent)["tab"] != seen["tab"]
        os.kill(first.child.pid, signal.SIGCONT)
        wait_for(lambda: not tabs.runs(seen["pid"], seen["helper"]))
        assert [page for page in tabs.visits if page.startswith("held")] == ["held-1"]
        assert "Traceback" not in stack.logs()


def test_a_real_browser_shows_the_page_that_it_was_sent_to(tabs, tmp_path):
    (tabs.folder / "two.html").write_text("<title>Page two</title><h1>The second page</h1>")
    files = partial(SimpleHTTPRequestHandler, directory=tabs.folder)
    command = [programs.require("playwright-mcp"), "--headless", "--isolated", "--no-sandbox"]
    command += ["--executable-path", programs.require("chromium"), "--output-dir", str(tmp_path)]
    shown = "${{ result.text.split('Page URL: ')[1].split('\\n')[0] }}"
    tools = {
        "browser_snapshot": {"class": "read"},
        "browser_navigate": {
            "class": "write",
            "observe": {"tool": "browser_snapshot", "state": {"url": shown}},
            "expect": {"url": "${{ args.url }}"},
        },
    }
    configuration = tabs.configuration(command=command, tools=tools, timeout="90s")
    with ThreadingHTTPServer(("127.0.0.1", 0), files) as site, Stack(tmp_path) as stack:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        serve, agent = stack.install(configuration).serve(), stack.agent()
        page = {"url": f"http://127.0.0.1:{site.server_port}/two.html"}
        went = agent.result("web_browser_navigate", page)["_meta"]["dev.counterseal/operation"]
        agent.wait(went["operation_id"], "verified")
        assert "The second page" in agent.result("web_browser_snapshot", {})["content"][0]["text"]
        started = tabs.descendants(serve.child.pid)
        serve.kill()
        wait_for(lambda: not tabs.runs(*started), timeout=30)
        site.shutdown()
