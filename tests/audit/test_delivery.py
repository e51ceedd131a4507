import json
from base64 import b64decode, b64encode

import pytest
from django.db import connection
from standardwebhooks import Webhook

from audit import checkpoints, merkle, notes
from audit.models import Checkpoint, Feed
from gateway.config import loading
from gateway.console.audit.chain_state import alarms
from gateway.identity.models import Workspace
from gateway.notifications import tasks
from gateway.operations.setup import configuration, secrets

from .helpers import fill, stored_events
from .unguarded import unguarded

SECRET = "whsec_" + b64encode(b"a key that both ends know").decode()


@pytest.fixture(autouse=True)
def workspace(transactional_db):
    Workspace.objects.get_or_create(name="default")
    secrets.store("default", "hook", SECRET, actor="host")


def configure(actor="host", **audit):
    text = json.dumps({"version": 1, "audit": audit}, indent=1)
    configuration.apply("default", loading.parse(text.encode()), actor=actor)


def time_passes():
    Feed.objects.update(not_before=None)


def accepted(receiver, secret=SECRET):
    return [
        Webhook(secret).verify(body, headers)["data"]
        for _, headers, body, status in receiver.requests
        if status == 200
    ]


def events_at(receiver):
    return [event for data in accepted(receiver) for event in data["events"]]


@pytest.mark.parametrize("failure", [503, 307])
def test_the_siem_gets_every_event_in_order_across_an_outage(receiver, failure):
    configure(siem=receiver.webhook())
    fill(1200)
    tasks.send_audit_events()
    assert [len(data["events"]) for data in accepted(receiver)] == [500, 500, 202]

    receiver.status = failure
    fill(3)
    tasks.send_audit_events()
    Feed.objects.update(failures=50)
    time_passes()
    tasks.send_audit_events()
    tasks.send_audit_events()
    assert len(receiver.requests) == 5, "it waits before the next try"
    assert alarms("default") == [f"SIEM webhook: The webhook answered {failure}."]

    receiver.status = 200
    time_passes()
    tasks.send_audit_events()
    tasks.send_audit_events()
    assert events_at(receiver) == stored_events() and not alarms("default")
    assert len({headers["webhook-id"] for _, headers, _, _ in receiver.requests[3:]}) == 1


def test_a_batch_is_sent_again_when_its_worker_died_before_noting_it(receiver, monkeypatch):
    configure(siem=receiver.webhook())
    post = tasks.audit_delivery._post

    def post_and_die(*arguments):
        post(*arguments)
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(tasks.audit_delivery, "_post", post_and_die)
        tasks.send_audit_events()
    time_passes()
    tasks.send_audit_events()
    assert events_at(receiver) == stored_events() * 2


def test_overlapping_runs_do_not_send_twice(receiver):
    configure(siem=receiver.webhook())
    receiver.during_request = lambda: (tasks.send_audit_events(), connection.close())
    tasks.send_audit_events()
    assert events_at(receiver) == stored_events()


def test_a_new_address_starts_from_the_first_event_and_gets_no_other_workspaces(receiver):
    fill(2, "elsewhere")
    configure(siem=receiver.webhook("/old"))
    tasks.send_audit_events()
    receiver.requests.clear()
    secrets.store("default", "hook", "plain words", actor="host")
    configure(siem=receiver.webhook("/new"))
    tasks.send_audit_events()
    assert accepted(receiver, b"plain words")[0]["events"] == stored_events(workspace="default")


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        ({"network": {}}, "audit.siem.network.allow"),
        ({"secret": "unset"}, "secret set unset"),
        ({"secret": "mangled"}, "not base64"),
    ],
)
def test_what_stops_a_delivery_is_named(receiver, change, advice):
    secrets.store("default", "mangled", "whsec_!", actor="host")
    configure(siem={**receiver.webhook(), **change})
    tasks.send_audit_events()
    assert not receiver.requests and advice in alarms("default")[0]


def test_checkpoints_are_signed_on_time_and_delivered_with_proof(receiver, tmp_path):
    file, key = tmp_path / "later" / "checkpoints", checkpoints.signer("default").public
    configure(checkpoints={"file": str(file), "webhook": receiver.webhook()})
    fill(1)
    tasks.sign_checkpoints()
    assert "Cannot write" in alarms("default")[0]
    file.parent.mkdir()
    time_passes()
    tasks.sign_checkpoints()
    assert not alarms("default")
    for _ in range(2):
        fill(300)
        tasks.sign_checkpoints()
    assert Checkpoint.objects.count() == 2, "the next is not due yet"

    first, second = notes.open_checkpoints(file.read_text(), key)
    assert (first.size, second.size) == (3, 303)
    old, new = accepted(receiver)
    assert old["checkpoint"] + new["checkpoint"] == file.read_text()
    proof = [b64decode(step) for step in new["consistency"]]
    assert merkle.extends(second.root, 303, first.root, new["previous_size"], proof)


def test_a_rewritten_history_raises_an_alarm_and_is_not_passed_on(receiver):
    configure(checkpoints={"webhook": receiver.webhook()})
    tasks.sign_checkpoints()
    with unguarded():
        connection.cursor().execute("DELETE FROM audit_event")
    assert "missing from the database" in alarms("default")[0]
    fill(5)
    time_passes()
    tasks.sign_checkpoints()
    assert "Signing: The stored events contradict" in alarms("default")[0]
    with unguarded():
        connection.cursor().execute("DELETE FROM audit_checkpoint")
    time_passes()
    tasks.sign_checkpoints()
    assert "no longer extends" in alarms("default")[0] and len(receiver.requests) == 1


def test_only_the_host_can_name_a_checkpoint_file(tmp_path):
    with pytest.raises(loading.Invalid, match="on the host"):
        configure("usr_admin", checkpoints={"file": str(tmp_path / "x")})
    with pytest.raises(loading.Invalid, match="absolute"):
        configure(checkpoints={"file": "x"})
