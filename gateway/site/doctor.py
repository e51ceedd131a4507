"""What is wrong with this installation, and how to mend it."""

import ssl
import tempfile
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import urlsplit

import redis
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import DatabaseError, connection

from approvals.models import Payload
from audit import triggers
from gateway.catalog import locations, rulebook
from gateway.config.secret_use import secret_references
from gateway.identity.errors import Mistake
from gateway.identity.models import Workspace
from gateway.operations.control.administration import HOST
from gateway.operations.process import database, heartbeats, outages
from gateway.operations.process.outages import Outage
from gateway.operations.setup import diagnosis
from gateway.operations.upstream import contact, pinning
from gateway.vault.models import Secret

from . import readiness, storage


@dataclass(frozen=True)
class Finding:
    subject: str
    found: str
    remedy: str = ""  # empty when all is well


def examine() -> Iterator[Finding]:
    yield (stored := _database())
    yield (disk := _disk())
    yield from (_broker(), _public_url())
    if stored.remedy:
        return
    yield from (_triggers(), _process("worker"), _process("scheduler"))
    report = readiness.examine()
    yield from (_sweep(report), _queue(report))
    yield (keys := _keys())
    # Checking a target needs its secrets, and stores what it found.
    for workspace in [] if keys.remedy or disk.remedy else Workspace.objects.order_by("name"):
        if workspace.writes_paused:
            remedy = f"When it is safe: counterseal restore writes --workspace {workspace.name}"
            yield Finding(f"workspace {workspace.name}", "writes are paused", remedy)
        for target in rulebook.current(workspace.name).targets:
            yield _target(workspace.name, target)


def _database() -> Finding:
    try:
        storage.prepare()
    except database.UNAVAILABLE as error:
        remedy = "Start the database, or correct COUNTERSEAL_DATABASE_URL."
        if (outage := outages.behind(error)) is Outage.DISK_FULL:
            remedy = "Its disk is full: make room."
        elif outage is Outage.NO_FREE_CONNECTION:
            remedy = "It has no free connection: allow more, or lower COUNTERSEAL_WORKER_THREADS."
        return Finding("database", str(error).splitlines()[0], remedy)
    except DatabaseError as error:
        remedy = (
            "If access is denied, correct the role's rights. "
            "Restore a backup into a new data folder and an empty database only if it is damaged."
        )
        return Finding("database", str(error).splitlines()[0], remedy)
    except storage.KeysMissing as error:
        return Finding("keys", "they are missing", str(error))
    except (Mistake, OSError) as error:
        return Finding("database", "it cannot be used", str(error))
    return Finding("database", f"{connection.display_name}, schema up to date")


def _disk() -> Finding:
    if not outages.disk_is_full():
        return Finding("disk", "no sign that it is full")
    place = settings.DATA_DIR if connection.vendor == "sqlite" else "PostgreSQL and the data folder"
    return Finding("disk", "it is full", f"Make room for {place}. Work then goes on by itself.")


def _sweep(report: readiness.Report) -> Finding:
    found = "none has finished yet"
    if report.last_sweep_at:
        at, ago = report.last_sweep_at, report.seconds_since_sweep
        found = f"the last finished at {at:%Y-%m-%d %H:%M:%S} UTC, {ago:.0f} s ago"
    if readiness.Stall.SWEEP_STOPPED in report.problems:
        return Finding("sweep", found, "Start `counterseal scheduler`, or read its log.")
    return Finding("sweep", found)


def _queue(report: readiness.Report) -> Finding:
    if not report.oldest_due_seconds:
        return Finding("queue", "nothing waits for a worker")
    found = f"the oldest due operation has waited {report.oldest_due_seconds:.0f} s"
    if readiness.Stall.WORK_STALLED in report.problems:
        remedy = "No worker takes any. Check the broker, and read the worker's log."
        return Finding("queue", found, remedy)
    return Finding("queue", found)


def _triggers() -> Finding:
    if missing := triggers.missing(connection):
        remedy = (
            "Run `counterseal migrate` as the database's owner, then `counterseal audit verify`."
        )
        return Finding("triggers", f"missing or changed: {', '.join(missing)}", remedy)
    return Finding("triggers", "the audit is append-only")


def _keys() -> Finding:
    path = settings.KEYRING.path
    try:
        settings.KEYRING.check()
        for secret in Secret.objects.all():
            secret.reveal()
        for payload in Payload.objects.filter(erased_at=None)[:1]:
            assert payload.card
    except ImproperlyConfigured as error:
        return Finding("keys", str(error), f"Put this database's own keys at {path}.")
    if path.stat().st_mode & 0o007:
        return Finding("keys", f"anyone on this machine can read {path}", f"chmod 600 {path}")
    return Finding("keys", f"{path} opens what is stored")


def _broker() -> Finding:
    try:
        if settings.REDIS_URL:
            with redis.Redis.from_url(settings.REDIS_URL, socket_timeout=3) as client:
                client.ping()
            return Finding("broker", "Redis answers")
        tempfile.TemporaryFile(dir=settings.DATA_DIR).close()
    except redis.RedisError as error:
        remedy = "Start Redis, or correct COUNTERSEAL_REDIS_URL."
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            remedy = (
                "Give Redis a valid certificate for this host name, or name your own CA in "
                "SSL_CERT_FILE or with ?ssl_ca_certs= in COUNTERSEAL_REDIS_URL."
            )
        return Finding("broker", str(error), remedy)
    except OSError as error:
        mend = "Make room in" if outages.behind(error) else "Let this user write to"
        return Finding("broker", str(error), f"{mend} {settings.DATA_DIR}.")
    return Finding("broker", "the embedded one, in the data folder")


def _process(role: str) -> Finding:
    if count := heartbeats.alive(role):
        return Finding(role, f"{count} running")
    return Finding(role, "none is running", f"Start `counterseal {role}`, or `counterseal serve`.")


def _public_url() -> Finding:
    url, parts = settings.PUBLIC_URL, urlsplit(settings.PUBLIC_URL)
    if parts.scheme == "http" and parts.hostname not in ("localhost", "127.0.0.1", "::1"):
        remedy = "Put a TLS proxy in front, and set COUNTERSEAL_PUBLIC_URL to its https:// address."
        return Finding("public URL", f"{url} sends tokens and passwords in clear", remedy)
    try:
        # The host's own setting, which may well be private: not for the address guard.
        urllib.request.urlopen(f"{url}/healthz", timeout=5).close()  # noqa: S310
    except OSError as error:
        remedy = "Start `counterseal serve`; set COUNTERSEAL_PUBLIC_URL to the address people use."
        if isinstance(getattr(error, "reason", None), ssl.SSLCertVerificationError):
            remedy = "Give the proxy a valid certificate, or name your own CA in SSL_CERT_FILE."
        return Finding("public URL", f"{url} does not answer: {error}", remedy)
    return Finding("public URL", f"{url} answers")


def _target(workspace: str, name: str) -> Finding:
    subject, where = f"target {workspace}/{name}", f"{name} --workspace {workspace}"
    served = rulebook.current(workspace).targets[name]
    if served.state.revoked_at:
        return Finding(subject, "revoked", f"If it is wanted: counterseal restore target {where}")
    configured, state = served.endpoint.settings, pinning.refresh(workspace, name)
    if state.error:
        remedy = "Start it, or correct its entry in the configuration."
        if served.endpoint.oauth and "/connections/" in state.error:
            remedy = "Connect an account at that address."
        if configured.dsn:
            remedy = (
                "Start the database, correct its entry in the configuration, or set the connection "
                f"string again: counterseal secret set NAME --workspace {workspace}"
            )
            secrets = (f"{path[0]} is {secret}" for path, secret in secret_references(configured))
            remedy += f" ({', '.join(secrets)})"
        return Finding(subject, diagnosis.why_unreadable(state), remedy)
    at = locations.of(configured, state)
    if state.suspended_at:
        moved = f": approved at {at.approved}, and now at {at.moved_to}" if at.moved_to else ""
        return Finding(subject, f"suspended{moved}", f"Review it: counterseal tools diff {where}")
    if not state.pinned_hash:
        return Finding(subject, "not pinned", f"Review it: counterseal tools approve {where}")
    reached = contact.check(workspace, name, actor=HOST)
    if reached and reached.failed:
        return Finding(subject, reached.detail, "Correct its address or its credential.")
    if reached and not reached.proven:
        return Finding(subject, f"is as it was pinned. {reached.detail}")
    unwritten = not (configured.url or configured.command)
    answers = f"answers at {at.approved}" if unwritten else "answers"
    return Finding(subject, f"{answers}, and is as it was pinned")
