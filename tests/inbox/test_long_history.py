"""A page does no more work in the database as the history grows. SQLite counts its own steps."""

import copy
from datetime import timedelta
from functools import partial

import pytest
from django.db import connection

from approvals import ids, undos
from approvals.models import Operation, Payload, Touch
from audit import chain
from tests.support.bank import SECRETS

ADDED = 1000


def add_history(model, count):
    """Finished operations like `model`, older, and on its resource."""
    resource = Touch.objects.get(operation=model).resource
    made = [copy.copy(model) for _ in range(count)]
    for number, each in enumerate(made):
        each.id = each.fingerprint = ids.operation()
        each.created_at -= timedelta(days=100, minutes=number)
        each.payload = Payload(operation=each, workspace=model.workspace)
        each.payload.card, each.payload.request = model.payload.card, model.payload.request
    with chain.writing(model.workspace):
        Operation.objects.bulk_create(made)
        Payload.objects.bulk_create(each.payload for each in made)
        Touch.objects.bulk_create(
            Touch(workspace=model.workspace, operation=each, resource=resource) for each in made
        )
    return made


def steps(action):
    action()  # to fill caches
    counted = []
    connection.connection.set_progress_handler(lambda: counted.append(1), 1)
    try:
        action()
    finally:
        connection.connection.set_progress_handler(None, 1)
    return len(counted)


def test_no_page_of_an_approver_reads_the_whole_history(gateway, bank):
    if connection.vendor != "sqlite":
        pytest.skip("only SQLite counts the steps of a query")
    gateway.install(bank.configuration(), SECRETS)
    agent, client = gateway.agent(), gateway.client("approver")
    calls = [
        {"tool": "bank_set_limit", "arguments": {"account": "acme-1", "limit": limit}}
        for limit in range(4)
    ]
    done = agent.call(calls[0]["tool"], **calls[0]["arguments"]).id
    gateway.approve(done)
    gateway.settled(done, "verified")
    plan = agent.call("submit_plan", title="Two limits", steps=calls[1:3]).id
    gateway.approve(plan)
    gateway.settled(plan, "verified")
    waiting = agent.call(calls[3]["tool"], **calls[3]["arguments"]).id
    earlier = add_history(gateway.operation(done), 100)

    def load(path):
        assert client.get(path).status_code == 200

    paths = ["/", "/history/", *(f"/operations/{each}/" for each in (waiting, done, plan))]
    actions = {path: partial(load, path) for path in paths}
    actions["undos under way"] = partial(undos.under_way, earlier[:20])
    before = {name: steps(action) for name, action in actions.items()}

    add_history(gateway.operation(done), ADDED)

    grown = {name: steps(action) - before[name] for name, action in actions.items()}
    # Reading a row takes at least one step.
    assert {name: more for name, more in grown.items() if more >= ADDED} == {}
