"""One web process under a memory cap: each excess gets a clear answer, and other calls go on."""

import resource
import sys
import threading
from pathlib import Path

import pytest

from tests.inbox.parts import links, rest_of, start
from tests.support.bank import SECRETS, Bank
from tests.support.stack import Stack
from tests.support.waiting import wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="The cap is Linux's RLIMIT_DATA")
CAP = 768 * 1024 * 1024
BOMB = "a0: &a0 [x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("abuse")
    with Bank(folder) as bank, Stack(folder) as stack:
        config = {**bank.configuration(), "limits": {"calls_per_minute": 100_000}}
        server = [sys.executable, str(Path(__file__).with_name("endless_server.py"))]
        for name in ("reply", "list"):
            tools = {tool: {"class": "read"} for tool in ("pour", "match")}
            command = [*server, str(folder / name)]
            config["targets"][name] = {"kind": "mcp", "command": command, "tools": tools}
            config["grants"].append({**config["grants"][0], "target": name, "resources": ["*"]})
        web = stack.install(config, SECRETS).web()
        resource.prlimit(web.child.pid, resource.RLIMIT_DATA, (CAP, CAP))
        yield stack


@pytest.fixture(autouse=True)
def other_calls_go_on(stack):
    answers, stop, agent = [], threading.Event(), stack.agent()

    def read():
        while not stop.wait(0.05):
            answers.append(agent.call("bank_get_account", account="acme-1").get("limit"))

    reader = threading.Thread(target=read)
    reader.start()
    yield
    during = len(answers)
    wait_for(lambda: len(answers) > during or not reader.is_alive())
    alive = reader.is_alive()
    stop.set()
    reader.join()
    assert alive and set(answers) == {1000}


def post(stack, body):
    headers = {"Content-Type": "application/json"}
    return stack.agent().http.post(f"{stack.url}/mcp", content=body, headers=headers)


def test_a_20_mb_body(stack):
    response = post(stack, b'"' + b"x" * 20_000_000 + b'"')

    assert response.status_code == 413
    assert "at most 4,194,304 bytes" in response.text


def test_2000_levels_of_nesting(stack):
    assert "nested deeper than 64" in post(stack, '{"a":' * 2000 + "1" + "}" * 2000).text


def test_a_3_mb_unbroken_string_is_held_and_shown_whole(stack):
    text = "x" * 3_000_000

    held = stack.agent().call("bank_create_note", account="acme-1", text=text)

    assert held["status"] == "pending"
    person = stack.person()
    page = person.get(f"/operations/{held['operation_id']}/")
    [url] = links(page, "arguments")
    assert text[: start(url)] in page.text
    assert rest_of(person.get, url) == text[start(url) :]


def test_a_yaml_alias_bomb(stack):
    admin = stack.person()
    form = {"source": BOMB, "based_on": 1, "csrfmiddlewaretoken": admin.http.cookies["csrftoken"]}

    assert "aliases expand" in admin.http.post(f"{stack.url}/configuration/", data=form).text


def test_a_backtracking_pattern(stack):
    assert (
        stack.agent().call("reply_match", text="a" * 1_000_000 + "!")["code"] == "invalid_arguments"
    )


def test_an_endless_reply(stack):
    assert stack.agent().call("reply_pour")["code"] == "limit_exceeded"


def test_an_endless_tool_list(stack):
    (stack.folder / "list").touch()

    told = stack.agent().call("list_pour")

    assert (told["code"], told["executed"]) == ("limit_exceeded", "no")
