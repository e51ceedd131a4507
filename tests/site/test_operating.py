"""Metrics, logs, traces, the doctor and key rotation."""

import json
import logging
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from django.db import connection
from pydantic import SecretStr

from gateway.operations.process import heartbeats
from gateway.site import doctor, rotation
from gateway.site.logs import JsonLines
from gateway.vault.keyring import Keyring
from tests.audit.unguarded import unguarded
from tests.support.bank import SECRETS
from tests.support.stack import Stack
from tests.support.waiting import wait_for


@pytest.fixture
def agent(gateway, bank):
    gateway.install(bank.configuration(), SECRETS)
    return gateway.agent()


def test_metrics_need_the_hosts_token_and_follow_what_happens(gateway, bank, agent, settings):
    url = f"{gateway.url}/metrics"
    assert gateway.http.get(url, headers={"Authorization": "Bearer"}).status_code == 401
    settings.OBSERVABILITY = settings.OBSERVABILITY.model_copy(
        update={"metrics_token": SecretStr("m")}
    )
    assert (
        gateway.http.get(url, headers={"Authorization": f"Bearer {agent.token}"}).status_code == 401
    )
    assert gateway.client("admin").get("/metrics").status_code == 401

    def value(name, label):
        text = gateway.http.get(url, headers={"Authorization": "Bearer m"}).text
        assert "acme" not in text
        return sum(map(float, re.findall(rf"^counterseal_{name}{{.*{label}.*}} (.+)$", text, re.M)))

    counted = [("calls_total", 'code="forbidden"'), ("decisions_total", 'decision="approve"')]
    before = [value(*each) for each in counted]
    agent.call("bank_get_account", account="globex-1")
    held = agent.call("bank_set_limit", account="acme-1", limit=5)
    assert value("queue_age_seconds", 'status="pending"') > 0
    bank.fault("set_limit", "drop_request")
    gateway.approve(held.id)
    gateway.settled(held.id, "unknown")

    assert [value(*each) for each in counted] == [count + 1 for count in before]
    assert value("operations", 'status="unknown"') == value("target_up", 'target="bank"') == 1


def test_a_log_line_is_json_with_the_request_id_of_the_audit(gateway, agent):
    lines, logger = [], logging.getLogger("gateway.access")
    handler = logging.Handler()
    handler.emit = lambda record: lines.append(
        json.loads(JsonLines(with_messages=False).format(record))
    )
    logger.addHandler(handler)
    try:
        call = {"name": "bank_get_account", "arguments": {"account": "acme-1"}}
        request_id = agent.post("tools/call", call).headers["X-Request-ID"]
        gateway.http.get(f"{gateway.url}/accounts/invitation/a-secret/")
        wait_for(lambda: len(lines) == 2)
    finally:
        logger.removeHandler(handler)

    assert (lines[0]["request_id"], lines[0]["route"], lines[0]["status"]) == (
        request_id,
        "/mcp",
        200,
    )
    assert gateway.events(request_id=request_id, tool="get_account")
    assert "invitation" in lines[1]["route"]
    assert "a-secret" not in str(lines)


def test_an_exception_is_logged_without_its_words():
    error = ValueError("someone@example.com")
    record = logging.LogRecord("gateway", 40, "", 0, "It broke", (), (ValueError, error, None))

    assert "someone" not in JsonLines(with_messages=False).format(record)
    assert "someone" in JsonLines(with_messages=True).format(record)


def test_spans_reach_the_collector_without_arguments(bank, tmp_path):
    received = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Collector) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with Stack(tmp_path, otel_endpoint=f"http://127.0.0.1:{server.server_port}") as stack:
            web = stack.install(bank.configuration(), SECRETS).web()
            stack.agent().result("bank_get_account", {"account": "acme-1"})
            web.stop()
        server.shutdown()

    assert b"bank_get_account" in b"".join(received)
    assert b"acme-1" not in b"".join(received)
    assert all(json.loads(line)["level"] for line in web.output().splitlines())


def failing():
    return {finding.subject: finding.remedy for finding in doctor.examine() if finding.remedy}


def test_the_doctor_finds_each_fault_and_names_a_remedy(gateway, bank, agent, settings, tmp_path):
    assert set(failing()) == {"worker", "scheduler"}
    heartbeats.beat("worker")
    assert set(failing()) == {"scheduler"}

    with unguarded():
        assert "counterseal migrate" in failing()["triggers"]
    bank.describe("set_limit", "Something else.")
    assert "tools diff bank" in failing()["target default/bank"]
    bank.stop()
    settings.REDIS_URL = f"redis://127.0.0.1:{bank.port}"
    settings.PUBLIC_URL = f"http://127.0.0.1:{bank.port}"
    assert {"broker", "public URL", "target default/bank"} <= set(failing())
    settings.KEYRING = Keyring(tmp_path / "other-keys.json")
    assert "COUNTERSEAL_KEYS_FILE" in failing()["keys"]
    settings.KEYRING.create()
    assert "own keys" in failing()["keys"]


def test_a_damaged_database_is_named_and_not_backed_up(tmp_path):
    with Stack(tmp_path) as stack:
        folder = Path(stack.environment["COUNTERSEAL_DATA_DIR"])
        folder.mkdir(exist_ok=True)
        (folder / "counterseal.sqlite3").write_bytes(b"not a database " * 100)

        examined = stack.cli("doctor", check=False)
        saved = stack.cli("backup", "create", str(tmp_path / "backup"), check=False)

    assert "Restore a backup" in examined.stdout and examined.stderr == ""
    assert saved.stderr == "Error: the database cannot be used: file is not a database\n"


def test_a_backup_of_no_installation_is_refused_and_creates_none(tmp_path):
    with Stack(tmp_path) as stack:
        saved = stack.cli("backup", "create", str(tmp_path / "backup"), check=False)

    assert saved.returncode == 1 and "There is no installation" in saved.stderr
    assert [*tmp_path.rglob("backup"), *tmp_path.rglob("*.sqlite3")] == []


def test_after_rotation_the_old_key_opens_nothing_and_is_not_needed(gateway, bank, agent, settings):
    held = agent.call("bank_set_limit", account="acme-1", limit=5)

    new = settings.KEYRING.add_encryption_key()
    rotation.reseal_all()

    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT sealed FROM vault_secret UNION SELECT request_sealed FROM approvals_payload"
        )
        assert [bytes(sealed)[:8].decode() for (sealed,) in cursor.fetchall()] == [new, new]
    gateway.approve(held.id)
    assert gateway.settled(held.id)["status"] == "verified"
