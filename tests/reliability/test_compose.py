"""No Docker engine is needed: Compose reads the file, and its commands are run natively."""

import json
import re
import subprocess
import sys

import pytest

from tests.support.bank import SECRETS
from tests.support.programs import ROOT, require
from tests.support.servers import Redis
from tests.support.stack import COUNTERSEAL, Stack
from tests.support.waiting import wait_for

pytestmark = pytest.mark.extended

GIVEN = {
    "POSTGRES_PASSWORD": "for-postgres",
    "REDIS_PASSWORD": "for-redis",
    "COUNTERSEAL_PUBLIC_URL": "http://127.0.0.1:8000",
}
OURS = ("migrate", "web", "worker", "scheduler")


@pytest.fixture
def compose(tmp_path):
    """In a folder of its own, away from any .env of the checkout."""

    def config(variables):
        command = [require("docker-compose"), "--project-directory", tmp_path]
        command += ["--file", ROOT / "docker-compose.yml", "config", "--format", "json"]
        return subprocess.run(command, env=variables, capture_output=True, text=True)

    return config


@pytest.fixture
def services(compose):
    read = compose(GIVEN)
    assert read.returncode == 0, read.stderr
    return json.loads(read.stdout)["services"]


@pytest.mark.parametrize("missing", GIVEN)
def test_no_secret_has_a_default(compose, missing):
    read = compose({name: value for name, value in GIVEN.items() if name != missing})

    assert read.returncode != 0
    assert missing in read.stderr


def test_only_the_web_port_is_published_and_only_on_loopback(services):
    published = [(name, p["host_ip"]) for name, s in services.items() for p in s.get("ports", [])]

    assert published == [("web", "127.0.0.1")]


def test_every_process_shares_the_keys_and_every_server_is_checked(services):
    for name in OURS:
        assert [(v["source"], v["target"]) for v in services[name]["volumes"]] == [
            ("keys", "/data")
        ]
    assert {name for name, each in services.items() if "healthcheck" not in each} == {"migrate"}


def test_the_image_is_not_root_and_copies_only_what_exists():
    text = (ROOT / "Dockerfile").read_text()
    copied = [
        name for line in re.findall(r"^COPY ([^-].*) \S+$", text, re.M) for name in line.split()
    ]

    assert re.findall(r"^USER (\d+)", text, re.M) == ["10001"]
    assert "gateway" in copied
    for name in copied:
        assert (ROOT / name).exists()
        assert f"!{name}\n" in (ROOT / ".dockerignore").read_text()


def test_its_commands_run_a_payment_and_pass_its_health_checks(
    services, postgresql, bank, tmp_path
):
    password = services["redis"]["command"][-1]
    with Redis(password=password) as broker, Stack(tmp_path) as stack:
        addresses = {
            "postgres:5432/counterseal": postgresql.create_database().partition("@")[2],
            "redis:6379": f"127.0.0.1:{broker.port}",
            "0.0.0.0": "127.0.0.1",
            "8000": str(stack.port),
        }

        def native(text):
            return re.sub("|".join(map(re.escape, addresses)), lambda m: addresses[m[0]], text)

        def healthy(name):
            _, program, *arguments = services[name]["healthcheck"]["test"]
            start = {"counterseal": COUNTERSEAL, "python": [sys.executable]}[program]
            command = [*start, *map(native, arguments)]
            return subprocess.run(command, env=stack.environment).returncode == 0

        stack.environment |= {k: native(v) for k, v in services["web"]["environment"].items()}
        stack.cli(*services["migrate"]["command"])
        assert not healthy("web")
        assert not healthy("worker")
        running = [stack.spawn(*map(native, services[name]["command"])) for name in OURS[1:]]
        stack.install(bank.configuration(), SECRETS)
        for name in OURS[1:]:
            wait_for(lambda name=name: healthy(name), timeout=120, what=name)

        held = stack.agent().call("bank_send_payment", account="acme-1", to="Ada", cents=500)
        stack.person().approve(held["operation_id"])
        stack.agent().wait(held["operation_id"], "verified")

        assert len(bank.payments()) == 1
        assert [process.stop() for process in running] == [0, 0, 0], stack.logs()
