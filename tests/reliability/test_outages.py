"""PostgreSQL, Redis or a worker goes away and comes back."""

import signal
from contextlib import ExitStack

import httpx2
import psycopg
import pytest

from tests.support.stack import status_of
from tests.support.waiting import free_port, wait_for

pytestmark = pytest.mark.extended


@pytest.fixture(scope="module")
def installation(install):
    installation = install(production=True, lease_seconds=3)
    installation.first_worker = installation.worker()
    installation.scheduler()
    installation.wait_until_ready()
    return installation


def test_with_redis_down_an_approval_is_accepted_and_runs_when_it_returns(site):
    site.broker.stop()
    try:
        operation = site.approved()
        assert site.assistant.operation(operation)["status"] == "queued"
        assert site.sent(operation) == 0
    finally:
        site.broker.start()

    site.assistant.wait(operation, "verified")
    assert site.paid(operation) == 1


def test_with_the_database_down_nothing_reaches_the_target(site):
    calls = site.bank.calls()
    site.database.stop()
    try:
        for tool, arguments in [("get_account", {}), ("set_limit", {"limit": 9})]:
            with pytest.raises(httpx2.HTTPStatusError) as refusal:
                site.assistant.call(f"bank_{tool}", account="acme-dark", **arguments)
            assert refusal.value.response.status_code == 503
        assert status_of(f"{site.url}/healthz") == 200
        assert status_of(f"{site.url}/readyz") == 503
        assert site.bank.calls() == calls
    finally:
        site.database.start()

    site.wait_until_ready()
    site.assistant.wait(site.approved(), "verified")


def refusal_of(call):
    with pytest.raises(httpx2.HTTPStatusError) as refusal:
        call()
    response = refusal.value.response
    assert (response.status_code, response.headers["Retry-After"]) == (503, "5")
    return response.json()["error"]["data"]["code"]


def problems(site):
    return site.approver.get("/readyz").json()["problems"]


def test_without_a_free_connection_callers_are_told_so(site):
    url = site.environment["COUNTERSEAL_DATABASE_URL"]
    with psycopg.connect(url, autocommit=True) as owner:
        # A superuser is exempt from a role's limit.
        owner.execute("CREATE ROLE crowded LOGIN IN ROLE counterseal CONNECTION LIMIT 3")
    crowded = url.replace("//counterseal@", "//crowded@")
    site.environment["COUNTERSEAL_DATABASE_URL"] = crowded
    try:
        other = site.web(port=free_port()).url
    finally:
        site.environment["COUNTERSEAL_DATABASE_URL"] = url

    def read():
        return site.assistant.result("bank_get_account", {"account": "acme-1"}, url=other)

    with ExitStack() as crowd:
        with pytest.raises(psycopg.OperationalError, match="too many connections"):
            for _ in range(4):
                crowd.enter_context(psycopg.connect(crowded))
        assert refusal_of(read) == "no_free_connection"
        page = site.approver.get("/", url=other)
        assert page.status_code == 503 and "no free connection" in page.text
        assert site.approver.get("/readyz", url=other).json()["problems"] == ["no_free_connection"]

    wait_for(lambda: status_of(f"{other}/readyz") == 200)
    assert not read().get("isError")


def test_a_claim_that_cannot_be_recorded_sends_nothing(site):
    operation = site.ask()
    site.bank.fault("find_payments", "hang_after")
    site.approver.approve(operation)
    site.bank.wait_until_hanging()  # in the read just before the write
    failures = site.first_worker.output().count("OperationalError")

    site.database.stop()
    try:
        site.bank.release()
        wait_for(lambda: site.first_worker.output().count("OperationalError") > failures)
        assert site.sent(operation) == 0
    finally:
        site.database.start()

    site.wait_until_ready()
    site.assistant.wait(operation, "verified")
    assert site.paid(operation) == 1


def test_a_reply_that_cannot_be_recorded_is_not_sent_again(site):
    site.bank.fault("send_payment", "hang_after")
    operation = site.approved()
    site.bank.wait_until_hanging()

    site.database.stop()
    site.bank.release()
    site.database.start()

    site.wait_until_ready()
    site.assistant.wait(operation, "verified")
    assert (site.sent(operation), site.paid(operation)) == (1, 1)
    assert site.cli("audit", "verify").returncode == 0


def test_a_frozen_worker_that_wakes_after_its_lease_changes_nothing(site):
    site.bank.fault("send_payment", "hang_after")
    operation = site.approved()
    site.bank.wait_until_hanging()

    site.first_worker.child.send_signal(signal.SIGSTOP)
    try:
        site.worker()
        settled = site.assistant.wait(operation, "verified", timeout=180)
        site.bank.release()
    finally:
        site.first_worker.child.send_signal(signal.SIGCONT)

    assert site.first_worker.stop() == 0
    site.first_worker.start()
    assert site.assistant.operation(operation) == settled
    assert (site.sent(operation), site.paid(operation)) == (1, 1)


# Last, because /readyz goes on naming it for 20 s.
def test_a_full_disk_that_one_process_meets_on_postgresql_is_known_to_the_others(site):
    with psycopg.connect(site.environment["COUNTERSEAL_DATABASE_URL"], autocommit=True) as owner:
        owner.execute("""
            CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql
            AS $$BEGIN RAISE 'kein Platz' USING ERRCODE = 'disk_full'; END$$;
            CREATE TRIGGER no_room BEFORE INSERT ON approvals_payload EXECUTE FUNCTION no_room()
        """)
        try:
            assert refusal_of(site.ask) == "disk_full"
            assert "disk_full" in problems(site)
            assert "FAIL  disk: it is full" in site.cli("doctor", check=False).stdout
        finally:
            owner.execute("DROP FUNCTION no_room CASCADE")

    site.assistant.wait(site.approved(), "verified")
