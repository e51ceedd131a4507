"""The scheduler's clock, the heartbeat's thread, and what is reported of progress."""

import re
import threading
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.utils import timezone
from pydantic import SecretStr

from approvals.models import Operation
from gateway.operations.models import Heartbeat
from gateway.operations.process import dispatch, heartbeats
from gateway.operations.process.periodic import Entry
from gateway.site import doctor, processes, scheduling
from gateway.site.celery import app
from tests.support.bank import SECRETS


def ago(seconds):
    return timezone.now() - timedelta(seconds=seconds)


@pytest.fixture(autouse=True)
def _every_note_is_written(monkeypatch):
    monkeypatch.setattr(heartbeats, "NOTE_EVERY_SECONDS", 0)


def note(what, seconds_ago):
    heartbeats.note_progress(what)
    Heartbeat.objects.filter(process__endswith=f"/{what}").update(seen_at=ago(seconds_ago))


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=5000.0)
    monkeypatch.setattr(scheduling, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


@pytest.mark.parametrize("step", [1, -3600])
def test_jobs_go_on_when_a_clock_is_set_back(transactional_db, monkeypatch, clock, step):
    ran = []
    jobs = {scheduling.SWEEP: Entry(lambda: ran.append("sweep"), 1, True)}
    monkeypatch.setattr(scheduling, "SCHEDULE", {**jobs, "sent": Entry(print, 1, False)})
    monkeypatch.setattr(dispatch, "send_task", lambda name, expires: ran.append(name))
    scheduler = scheduling.Jobs(app)
    scheduler.tick()
    scheduler.tick()
    assert ran == ["sweep"]

    monkeypatch.setattr(app, "now", lambda: ago(3600))
    clock.now += step

    assert scheduler.tick() == 1
    assert ran == ["sweep", "sweep", "sent"]
    assert heartbeats.last_progress("sweep")


def test_a_sweep_that_fails_is_no_progress(transactional_db, monkeypatch):
    monkeypatch.setattr(scheduling, "SCHEDULE", {scheduling.SWEEP: Entry(lambda: 1 / 0, 1, True)})

    scheduling.Jobs(app).tick()

    assert heartbeats.last_progress("sweep") is None


def test_the_sweep_has_the_name_that_the_scheduler_looks_for():
    import gateway.operations.tasks  # noqa: F401

    assert scheduling.SCHEDULE[scheduling.SWEEP].in_scheduler


def test_a_heartbeat_from_the_future_is_dead_and_progress_outlives_the_cleaning(db):
    Heartbeat.objects.create(process="gone:1", role="worker", seen_at=ago(-3600))
    note("sweep", 3600)
    assert heartbeats.alive("worker") == 0

    heartbeats.beat("worker")

    assert not Heartbeat.objects.filter(process="gone:1")
    assert heartbeats.last_progress("sweep")


def test_the_heartbeat_goes_on_after_any_error(monkeypatch):
    errors, beaten = [ValueError(), KeyError()], threading.Event()

    def beat(role):
        if errors:
            raise errors.pop()
        beaten.set()
        threading.Event().wait()  # The thread has no end, and must not outlive the patch.

    monkeypatch.setattr(heartbeats, "beat", beat)
    monkeypatch.setattr(heartbeats, "EVERY_SECONDS", 0)
    processes._keep_beating("worker")

    assert beaten.wait(60)


def problems(gateway):
    heartbeats.beat("worker")
    response = gateway.http.get(f"{gateway.url}/readyz")
    found = response.json()
    assert found["database"] is found["worker"] is True
    assert response.status_code == (503 if found["problems"] else 200)
    return found["problems"]


def test_sweeps_are_missed_only_where_a_scheduler_has_run(gateway):
    assert problems(gateway) == []
    note("scheduler", 1)
    assert problems(gateway) == []
    note("scheduler", 60)
    assert problems(gateway) == ["sweep_stopped"]
    for seconds_ago, expected in [(1, []), (60, ["sweep_stopped"]), (-3600, ["sweep_stopped"])]:
        note("sweep", seconds_ago)
        assert problems(gateway) == expected


def test_a_backlog_is_red_only_while_nothing_moves(gateway, bank, settings):
    gateway.install(bank.configuration(), SECRETS)
    late, held = (
        Operation.objects.filter(pk=gateway.agent().call("bank_set_limit", account=a, limit=5).id)
        for a in ("acme-1", "acme-2")
    )
    gateway.worker.close()
    late.update(due_at=ago(600))
    note("work", 1)
    assert problems(gateway) == []
    note("work", 60)
    held.update(lease_until=ago(-15))
    assert problems(gateway) == []
    held.update(lease_until=ago(-3600))  # from before the clock was set back
    note("sweep", 60)
    assert problems(gateway) == ["sweep_stopped", "work_stalled"]

    assert gateway.http.get(f"{gateway.url}/readyz").json()["oldest_due_seconds"] >= 600
    assert {"sweep", "queue"} <= {each.subject for each in doctor.examine() if each.remedy}
    token = {"metrics_token": SecretStr("m")}
    settings.OBSERVABILITY = settings.OBSERVABILITY.model_copy(update=token)
    text = gateway.http.get(f"{gateway.url}/metrics", headers={"Authorization": "Bearer m"}).text
    values = {name: float(n) for name, n in re.findall(r"^counterseal_(\S+) (.+)$", text, re.M)}
    assert values['problem{name="work_stalled"}'] == 1
    assert values["oldest_due_seconds"] >= 600
    swept = heartbeats.last_progress("sweep").timestamp()
    assert values["last_sweep_timestamp_seconds"] == pytest.approx(swept, abs=1)
