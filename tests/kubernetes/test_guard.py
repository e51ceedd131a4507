"""What voids an approval, and what is said when a write fails or its answer is lost."""

import json

import pytest

from approvals.models import Operation
from gateway.operations.actions import recheck
from gateway.operations.execution import guarded, sending
from gateway.policy.refusals import Refusal
from tests.support.waiting import wait_for

from .samples import configmap, deployment, new_image

WEB, SETTINGS = {"kind": "deploy", "name": "web"}, {"kind": "cm", "name": "settings"}
THREE = [configmap(name, a="1") for name in ("first", "second", "third")]
LABEL = {"metadata": {"labels": {"team": "other"}}}


def existing(desk):
    return [each["metadata"]["name"] for each in desk.live("configmaps", "")["items"]]


def lose_the_answer(deliver):
    deliver()


def after(action):
    return lambda deliver: (action(), deliver())[1]


def test_a_status_update_voids_nothing(bare_desk, relay, cluster):
    desk, path = bare_desk, bare_desk.given(deployment())
    held = desk.held("patch", **WEB, patch=new_image("app:2"))
    cluster.patch(f"{path}/status", {"status": {"collisionCount": 1}})
    # And once more, between the last read and the write.
    relay.faults[1] = after(
        lambda: cluster.patch(f"{path}/status", {"status": {"collisionCount": 2}})
    )

    desk.verified(held)

    assert len(relay.writes) >= 2
    assert "app:2" in str(cluster.read(path)["spec"])


def test_a_change_to_what_was_shown_voids_it(desk, cluster):
    path = desk.given(configmap(a="1"))
    patching = desk.held("patch", **SETTINGS, patch={"data": {"a": "2"}})
    cluster.patch(path, LABEL)
    done = desk.approve(patching)
    assert (done["status"], done["executed"]) == ("stale", "no")
    assert "Nothing was written" in desk.page(patching)

    cluster.patch(path, {"metadata": {"labels": None}})
    deleting = desk.held("delete", **SETTINGS)
    cluster.delete(path)
    desk.given(configmap(a="1"))
    assert "deleted and made anew" in desk.approve(deleting)["reason"]

    applying = desk.held("apply", manifest=THREE)
    desk.given(configmap("third", theirs="1"))
    assert desk.approve(applying)["status"] == "stale"
    assert (existing(desk), cluster.read(path)["data"]) == (["settings", "third"], {"a": "1"})


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("patch", {**WEB, "patch": new_image("app:2")}),
        ("scale", {**WEB, "replicas": 5}),
        ("apply", {"manifest": deployment(replicas=5)}),
        ("delete", WEB),
    ],
)
def test_the_write_carries_a_precondition(bare_desk, relay, cluster, tool, arguments):
    path = bare_desk.given(deployment())
    spec, held = cluster.read(path)["spec"], bare_desk.held(tool, **arguments)
    relay.faults[1] = after(lambda: cluster.patch(path, LABEL))

    assert bare_desk.approve(held)["status"] == "stale"
    assert cluster.read(path)["spec"] == spec


def test_an_apply_neither_takes_over_nor_brings_back_in_the_last_moment(bare_desk, relay, cluster):
    desk, path = bare_desk, bare_desk.path("configmaps", "settings")
    relay.faults[1] = after(lambda: desk.given(configmap(theirs="1")))
    relay.faults[2] = after(lambda: cluster.delete(path))

    assert desk.approve(desk.held("apply", manifest=configmap(a="1")))["status"] == "stale"
    assert cluster.read(path)["data"] == {"theirs": "1"}
    assert desk.approve(desk.held("apply", manifest=configmap(a="2")))["status"] == "stale"
    assert cluster.read(path) is None


def test_a_manifest_that_stops_part_way_says_so_and_is_undone_that_far(bare_desk, relay):
    desk = bare_desk
    # Even the very object that was asked for is not our doing.
    relay.faults[2] = after(lambda: [desk.given(each) for each in THREE[1:]])

    done = desk.approve(held := desk.held("apply", manifest=THREE))

    assert (done["status"], done["executed"]) == ("mismatch", "yes")
    assert "1 of 3 objects were written" in done["reason"]
    assert list(done["observed"].values()) == ["created", "not written", "not written"]
    desk.undo(held)
    assert existing(desk) == ["second", "third"]


def test_it_is_a_mismatch_even_if_the_cluster_then_cannot_be_read(bare_desk, relay):
    def refuse_and_go(_):
        relay.down = True
        return 403, b'{"kind": "Status"}'

    relay.faults[2] = refuse_and_go

    done = bare_desk.approve(bare_desk.held("apply", manifest=THREE))

    assert (done["status"], existing(bare_desk)) == ("mismatch", ["first"])


@pytest.mark.parametrize(
    ("lost", "end", "made"), [(1, "mismatch", 1), (2, "mismatch", 2), (3, "verified", 3)]
)
def test_a_lost_answer_in_a_manifest(bare_desk, relay, gateway, lost, end, made):
    relay.faults[lost] = lose_the_answer

    gateway.approve(held := bare_desk.held("apply", manifest=THREE))

    done = gateway.settled(held, "mismatch", "verified", "failed")
    assert (done["status"], len(existing(bare_desk)), len(relay.writes)) == (end, made, made)


def test_a_last_object_that_a_colleague_made_is_not_verified(bare_desk, relay, gateway):
    relay.faults[3] = lambda _: (bare_desk.given(THREE[2]), None)[1]

    gateway.approve(held := bare_desk.held("apply", manifest=THREE))

    done = gateway.settled(held, "mismatch", "verified")
    assert (done["status"], "2 of 3 objects were written" in done["reason"]) == ("mismatch", True)
    assert recheck.recheck(gateway.caller("approver"), held).status == "mismatch"
    with pytest.raises(Refusal, match="may be someone else's"):
        bare_desk.file_undo(held)


def test_lost_answers_to_scaling_and_deleting_are_settled_by_reading(bare_desk, relay, gateway):
    path = bare_desk.given(deployment())

    def lose_a_success(deliver):
        answer = deliver()
        return None if answer[0] == 200 else answer

    relay.faults = dict.fromkeys(range(20), lose_a_success)
    for tool, more in [("scale", {"replicas": 3}), ("scale", {"replicas": 4}), ("delete", {})]:
        gateway.approve(held := bare_desk.held(tool, **WEB, **more))
        assert gateway.settled(held, "verified")["reason"] == guarded.TOOK_HOLD
    assert bare_desk.cluster.read(path) is None


def test_a_write_on_its_way_stays_unknown_until_it_shows(bare_desk, relay, gateway):
    path, late = bare_desk.given(configmap(a="1")), []
    relay.faults[1] = late.append
    held = bare_desk.held("patch", **SETTINGS, patch={"data": {"a": "2"}})

    assert bare_desk.approve(held)["status"] == "unknown"
    wait_for(lambda: gateway.operation(held).reads >= 3)
    assert gateway.operation(held).status == "unknown"
    late[0]()

    gateway.settled(held, "verified")
    assert (bare_desk.cluster.read(path)["data"], len(relay.writes)) == ({"a": "2"}, 1)


@pytest.mark.parametrize("who", ["a colleague", "another operation"])
def test_anothers_identical_change_is_not_taken_for_ours(bare_desk, relay, gateway, cluster, who):
    desk, path = bare_desk, bare_desk.given(configmap(a="1"))
    relay.faults[1] = lambda _: (504, b"")
    held = desk.held("patch", **SETTINGS, patch={"data": {"a": "2"}})
    assert desk.approve(held)["status"] == "unknown"

    if who == "a colleague":
        cluster.patch(path, {"data": {"a": "2"}})
    else:
        desk.run("apply", manifest=configmap(a="2"))

    reads = gateway.operation(held).reads
    wait_for(lambda: gateway.operation(held).reads >= reads + 3, timeout=10)
    assert gateway.operation(held).status == "unknown"


def test_a_lost_write_that_can_no_longer_take_hold_has_failed(bare_desk, relay, gateway, cluster):
    path = bare_desk.given(deployment())
    relay.faults[1] = lambda _: None
    gateway.approve(held := bare_desk.held("scale", **WEB, replicas=5))
    wait_for(lambda: relay.writes)

    cluster.patch(f"{path}/status", {"status": {"collisionCount": 1}})

    assert gateway.settled(held, "failed", "verified")["status"] == "failed"
    assert cluster.read(path)["spec"]["replicas"] == 2


@pytest.mark.parametrize(("records", "end", "made"), [(1, "unknown", 0), (2, "mismatch", 1)])
def test_a_worker_that_stops_between_its_record_and_its_write(
    bare_desk, relay, gateway, monkeypatch, records, end, made
):
    class Stopped(Exception):
        pass

    def record(*arguments, true=guarded._record, seen=[]):  # noqa: B006
        seen.append(true(*arguments))
        if len(seen) == records:
            raise Stopped

    def run(operation, true=sending.run):
        try:
            true(operation)
        except Stopped:  # as the sweep does once the lease is over
            sending.lost(Operation.objects.get(pk=operation.pk), "The worker stopped.")

    monkeypatch.setattr(guarded, "_record", record)
    monkeypatch.setattr(sending, "run", run)
    gateway.approve(held := bare_desk.held("apply", manifest=THREE))

    gateway.settled(held, end)
    wait_for(lambda: end != "unknown" or gateway.operation(held).reads >= 3)
    assert gateway.operation(held).status == end
    assert len(existing(bare_desk)) == len(relay.writes) == made


def test_the_servers_word_is_not_proof(bare_desk, relay, cluster):
    desk, path = bare_desk, bare_desk.given(configmap(a="1"))
    pretended = {**cluster.read(path), "data": {"a": "2"}}
    relay.faults = {n: lambda _: (200, json.dumps(pretended).encode()) for n in (1, 2)}

    for held in (
        desk.held("patch", **SETTINGS, patch={"data": {"a": "2"}}),
        desk.held("delete", **SETTINGS),
    ):
        assert desk.approve(held)["status"] == "mismatch"
    assert cluster.read(path)["data"] == {"a": "1"}


def test_a_controllers_addition_is_no_mismatch_but_its_reversal_is(bare_desk, relay, cluster):
    desk, path = bare_desk, bare_desk.given(configmap(a="1"))
    for number, patch in enumerate([LABEL, {"data": {"a": "2"}}], 1):
        relay.faults[number] = lambda deliver, p=patch: (deliver(), cluster.patch(path, p))[0]

    desk.run("patch", **SETTINGS, patch={"data": {"a": "2"}})
    reverted = desk.approve(desk.held("patch", **SETTINGS, patch={"data": {"a": "3"}}))

    assert reverted["status"] == "mismatch"


def test_an_object_that_is_stored_otherwise_than_shown_is_a_mismatch(bare_desk, relay, cluster):
    path = bare_desk.given(configmap(a="1"))

    def mutate(deliver):  # as a webhook that spares dry runs would
        deliver()
        return 200, json.dumps(cluster.patch(path, {"data": {"injected": "1"}})).encode()

    relay.faults[1] = mutate

    done = bare_desk.approve(bare_desk.held("patch", **SETTINGS, patch={"data": {"a": "2"}}))

    assert done["status"] == "mismatch"
    assert "stored otherwise" in str(done["observed"])
