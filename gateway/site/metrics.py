"""`/metrics`. It covers every workspace, so it takes the host's token and no one's sign-in."""

import hmac
from collections.abc import Iterator
from contextlib import suppress

from django.conf import settings
from django.db.models import Count, Min
from django.db.models.functions import Coalesce
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from approvals import states
from approvals.models import Operation
from approvals.states import Status
from gateway.catalog import rulebook
from gateway.catalog.models import TargetState
from gateway.identity.models import Workspace
from gateway.operations.process import database, heartbeats
from gateway.operations.records import metrics
from gateway.vault.keyring import KeysMissing

from . import readiness

COUNTED = sorted(states.OPEN | {Status.UNKNOWN})


class Shared(Collector):
    """Read from the database, so every web process gives the same."""

    def collect(self) -> Iterator[GaugeMetricFamily]:
        report = readiness.examine()
        yield from _progress(report)
        if not report.database:
            return
        # A scrape that failed would hide the gauge that names the problem.
        with suppress(*database.UNAVAILABLE, KeysMissing):
            workspaces = list(Workspace.objects.values_list("name", flat=True))
            yield from _operations(workspaces)
            processes = _gauge("processes", "Processes that are alive.", "role")
            for role in ("worker", "scheduler"):
                processes.add_metric([role], heartbeats.alive(role))
            yield processes
            yield _targets(workspaces)


def view(request: HttpRequest) -> HttpResponse:
    token = settings.OBSERVABILITY.metrics_token.get_secret_value()
    given = request.headers.get("Authorization", "").encode()
    if not token or not hmac.compare_digest(given, f"Bearer {token}".encode()):
        words = "Send COUNTERSEAL_METRICS_TOKEN as a bearer token.\n"
        return HttpResponse(words, "text/plain", 401, headers={"WWW-Authenticate": "Bearer"})
    shared = CollectorRegistry()
    shared.register(Shared())
    body = generate_latest(metrics.REGISTRY) + generate_latest(shared)
    return HttpResponse(body, CONTENT_TYPE_LATEST)


def _gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"counterseal_{name}", meaning, labels=labels)


def _progress(report: readiness.Report) -> Iterator[GaugeMetricFamily]:
    problems = _gauge("problem", "1 while /readyz names this problem.", "name")
    for problem in readiness.PROBLEMS:
        problems.add_metric([problem], int(problem in report.problems))
    swept = _gauge("last_sweep_timestamp_seconds", "When the last sweep finished.")
    if report.last_sweep_at:
        swept.add_metric([], report.last_sweep_at.timestamp())
    due = _gauge("oldest_due_seconds", "How long the oldest due operation has lacked a worker.")
    if report.oldest_due_seconds is not None:
        due.add_metric([], report.oldest_due_seconds)
    yield from (problems, swept, due)


def _operations(workspaces: list[str]) -> Iterator[GaugeMetricFamily]:
    rows = Operation.objects.filter(status__in=COUNTED).values_list("workspace", "status")
    since = Min(Coalesce("decided_at", "created_at"))
    found = {(w, s): (n, t) for w, s, n, t in rows.annotate(Count("pk"), since=since)}
    counts = _gauge("operations", "Operations that are open or unknown.", "workspace", "status")
    ages = _gauge("queue_age_seconds", "How long the oldest has waited.", "workspace", "status")
    now = timezone.now()
    for workspace in workspaces:
        for status in COUNTED:
            count, oldest = found.get((workspace, status), (0, now))
            counts.add_metric([workspace, status], count)
            if status in (Status.PENDING, Status.QUEUED):
                ages.add_metric([workspace, status], (now - oldest).total_seconds())
    yield from (counts, ages)


def _targets(workspaces: list[str]) -> GaugeMetricFamily:
    meaning = "1 if the target is pinned, open, and answered its last check."
    gauge = _gauge("target_up", meaning, "workspace", "target")
    failing = set(TargetState.objects.exclude(error="").values_list("workspace", "name"))
    for workspace in workspaces:
        for name, served in rulebook.current(workspace).targets.items():
            up = served.state.pinned_hash and served.open and (workspace, name) not in failing
            gauge.add_metric([workspace, name], int(bool(up)))
    return gauge
