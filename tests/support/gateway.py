"""The real application and executor in this process, on loopback. Only the broker is replaced.

gateway.install(bank.configuration(), SECRETS)       # apply, and pin every target
held = gateway.agent().call("bank_set_limit", account="acme-1", limit=5)
gateway.approve(held.id)
gateway.settled(held.id)["status"]
"""

import json
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from functools import cache

import httpx2
import pytest
import uvicorn
from django.db import connection

from . import cast
from .cast import PASSWORD
from .waiting import wait_for

CLASSES = ("read", "write", "operate", "destructive")


class Reply:
    """An MCP tool result."""

    def __init__(self, body):
        self.body = body
        self.is_error = bool(body.get("isError"))
        self.data = body.get("structuredContent")
        self.envelope = body.get("_meta", {}).get("dev.counterseal/operation") or {}
        self.id = self.envelope.get("operation_id")
        self.status, self.code = self.envelope.get("status"), self.envelope.get("code")

    @property
    def text(self):
        return self.body["content"][0]["text"]

    def __repr__(self):
        return f"Reply({self.body})"


class Agent:
    """A bare JSON-RPC client, which sends what an SDK would not."""

    def __init__(self, gateway, token):
        self.gateway, self.token = gateway, token

    def post(self, method, params=None, **options):
        headers = {
            "Authorization": f"Bearer {self.token}",
            "Accept": "application/json, text/event-stream",
            "Content-Type": "application/json",
            "MCP-Protocol-Version": "2025-11-25",
            **options.pop("headers", {}),
        }
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}}
        options.setdefault("content", json.dumps(message))
        return self.gateway.http.post(f"{self.gateway.url}/mcp", headers=headers, **options)

    def rpc(self, method, params=None):
        response = self.post(method, params)
        assert response.status_code == 200, response.text
        assert "result" in response.json(), response.text
        return response.json()["result"]

    def call(self, tool, /, **arguments):
        return Reply(self.rpc("tools/call", {"name": tool, "arguments": arguments}))

    def tools(self):
        return {tool["name"]: tool for tool in self.rpc("tools/list")["tools"]}

    def get(self, operation_id, wait=0):
        return self.call("get_operation", operation_id=operation_id, wait_seconds=wait).envelope


class Worker:
    """Runs what is published, and sweeps."""

    def __init__(self):
        self.paused = False
        self.errors = []
        self._threads = ThreadPoolExecutor(32)
        self._stopping = threading.Event()
        self._sweeper = threading.Thread(target=self._sweep)
        self._sweeper.start()

    def send(self, operation_id):
        from gateway.operations.execution import worker

        if not (self.paused or self._stopping.is_set()):
            self._threads.submit(self._run, worker.drain)

    @contextmanager
    def stopped(self):
        """Messages are lost meanwhile, as with a broker that is down."""
        from gateway.operations.execution import worker

        self.paused = True
        worker.stopping.set()
        try:
            yield
        finally:
            self.paused = False
            worker.stopping.clear()

    def close(self):
        with self.stopped():
            self._stopping.set()
            self._sweeper.join()
            self._threads.shutdown(cancel_futures=True)

    def note_error(self, *_):
        self.errors.append(sys.exc_info()[1])

    def _sweep(self):
        from gateway.operations.execution import sweep

        while not self._stopping.wait(0.1):
            self._run(sweep.run)

    def _run(self, function, *arguments):
        try:
            function(*arguments)
        except Exception as error:
            self.errors.append(error)
        finally:
            connection.close()


class Gateway:
    workspace = "default"
    password = PASSWORD

    def __init__(self, url, http):
        self.url, self.http, self.worker = url, http, Worker()
        self._agents = {}

    def apply(self, config, workspace="default"):
        """`config` is a dict, or YAML text."""
        from gateway.config import loading
        from gateway.operations.setup import configuration

        text = config if isinstance(config, str) else json.dumps({"version": 1, **config}, indent=1)
        return configuration.apply(workspace, loading.parse(text.encode()), actor="host")

    def install(self, config, secrets=None, workspace="default"):
        from gateway.catalog import rulebook
        from gateway.operations.setup import secrets as vault

        for name, value in (secrets or {}).items():
            vault.store(workspace, name, value, actor="host")
        self.apply(config, workspace)
        for target in rulebook.current(workspace).targets:
            self.pin(target, workspace)

    def pin(self, target, workspace="default"):
        from gateway.operations.upstream import pinning

        state = pinning.refresh(workspace, target)
        assert not state.error, state.error
        pinning.approve(workspace, target, state.seen_hash, actor="host")

    def add(self, name, roles=(), groups=(), workspace="default"):
        from gateway.identity import people

        email = f"{name}@example.com"
        return people.add(
            workspace,
            name,
            password=PASSWORD,
            roles=roles,
            groups=groups,
            email=email,
            actor="host",
        )

    def token(
        self,
        operator="operator",
        agent="assistant",
        classes=CLASSES,
        workspace="default",
        **options,
    ):
        from gateway.identity import people, tokens

        options.setdefault("lifetime", timedelta(days=1))
        member = people.find(workspace, operator)
        return tokens.issue(member, agent, classes=classes, actor="host", **options)[1]

    def agent(self, operator="operator", agent="assistant", classes=CLASSES, workspace="default"):
        """The same arguments give the same token."""
        key = (operator, agent, tuple(classes), workspace)
        if key not in self._agents:
            self._agents[key] = Agent(self, self.token(*key))
        return self._agents[key]

    def caller(self, name, workspace="default", *, second_factor=False, recent=True):
        """A person in the browser, for calling services directly."""
        from gateway.identity import callers, people

        signed_in = callers.Authentication(("password",), second_factor, recent)
        return callers.as_caller(people.find(workspace, name), signed_in)

    def client(self, name, **options):
        """Django's test client, signed in through the form."""
        from django.test import Client

        client = Client(SERVER_NAME="127.0.0.1")
        response = client.post("/accounts/login/", {"login": name, "password": PASSWORD})
        assert response.status_code == 302, response.content
        client.handler.enforce_csrf_checks = options.get("enforce_csrf_checks", False)
        return client

    def operation(self, operation_id):
        from approvals.models import Operation

        return Operation.objects.get(pk=operation_id)

    def decide(self, operation_id, decision, by="approver", comment="", **signed_in):
        from gateway.operations.actions import decisions

        operation = self.operation(operation_id)
        caller = self.caller(by, operation.workspace, **signed_in)
        return decisions.decide(caller, operation_id, decision, operation.digest, comment)

    def approve(self, operation_id, by="approver", **options):
        return self.decide(operation_id, "approve", by, **options)

    def reject(self, operation_id, by="approver", **options):
        return self.decide(operation_id, "reject", by, **options)

    def settled(self, operation_id, *statuses):
        """The operator's envelope, once it has one of the statuses, or any resting one."""
        from approvals import states
        from gateway.identity import callers
        from gateway.operations.reports import envelope

        wanted = statuses or (*states.ENDED, "unknown")
        wait_for(lambda: self.worker.errors or self.operation(operation_id).status in wanted)
        assert not self.worker.errors
        operation = self.operation(operation_id)
        member = operation.operator.memberships.get(workspace=operation.workspace)
        return envelope.of(callers.as_caller(member), operation)

    def events(self, workspace="default", **matching):
        from audit.models import Event

        rows = Event.objects.filter(workspace=workspace).order_by("seq")
        found = [json.loads(row.line) for row in rows]
        return [event for event in found if matching.items() <= event.items()]


@cache
def django_application(middleware):
    """Building it lists every static file, so tests share one."""
    from django.core.asgi import get_asgi_application

    return get_asgi_application()


@pytest.fixture(scope="session")
def _http_client():
    with httpx2.Client(
        timeout=60, trust_env=False, limits=httpx2.Limits(max_connections=600)
    ) as http:
        yield http


@pytest.fixture
def gateway(transactional_db, settings, monkeypatch, _http_client):

    from gateway.operations.execution import backoff, late_answers, worker
    from gateway.operations.process import dispatch, waiting
    from gateway.site.router import Router

    monkeypatch.setattr(backoff, "after", lambda *_, **__: 0.1)
    # Playwright's synchronous API runs a loop on the test's own thread.
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
    settings.PUBLIC_URL = url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    config = uvicorn.Config(
        Router(django_application(tuple(settings.MIDDLEWARE))),
        log_config=None,
        access_log=False,
        ws="none",
        lifespan="on",
        timeout_graceful_shutdown=5,
        timeout_keep_alive=75,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],))
    running = Gateway(url, _http_client)
    monkeypatch.setattr(dispatch, "send", running.worker.send)
    # The worker logs an operation's error and goes on. A test must fail on it.
    monkeypatch.setattr(worker.logger, "exception", running.worker.note_error)
    thread.start()
    try:
        cast.add_everyone(running)
        wait_for(lambda: server.started, every=0.005)
        yield running
    finally:
        running.worker.close()
        waiting.release_all()
        server.should_exit = True
        thread.join()
        listener.close()
        late_answers.wait_for_all(10)
    if running.worker.errors:
        raise running.worker.errors[0]
