"""Undo puts the captured objects back; and Kubernetes calls as steps of a plan."""

import pytest

from gateway.connectors.kubernetes.objects import essence
from gateway.operations.reports import review
from gateway.policy.refusals import Refusal
from tests.support.waiting import wait_for

from .samples import configmap, custom, deployment, namespace, new_image, pod_spec

WEB, SETTINGS = {"kind": "deploy", "name": "web"}, {"kind": "cm", "name": "settings"}


def submit(desk, *steps, **more):
    listed = [
        {"tool": f"prod_{tool}", "arguments": {"namespace": desk.ns, **arguments}}
        for tool, arguments in steps
    ]
    reply = desk.agent.call("submit_plan", title="Release", steps=listed, **more)
    assert reply.status == "pending", reply
    return reply.id


def test_each_kind_of_write_is_undone_to_the_captured_object(desk, cluster):
    paths = [desk.given(deployment()), desk.given(custom("Widget", "a.test", size=1))]
    adding = {"metadata": {"labels": {"added": "yes"}}, **new_image("app:2")}

    def state():
        return [essence(cluster.read(path)) for path in paths], desk.live("configmaps", "settings")

    before = state()
    for tool, arguments in [
        ("patch", {**WEB, "patch": adding}),
        ("scale", {"kind": "widget", "name": "one", "replicas": 3}),
        ("apply", {"manifest": [deployment(replicas=3), configmap(a="1")]}),
        ("delete", WEB),
    ]:
        desk.undo(desk.run(tool, **arguments))
        assert state() == before


def test_an_undo_overwrites_nobodys_later_change(desk, cluster):
    path = desk.given(configmap(a="1"))
    done = desk.run("patch", **SETTINGS, patch={"data": {"a": "2"}})
    filed = desk.file_undo(done)

    cluster.patch(path, {"data": {"b": "theirs"}})

    assert desk.approve(filed)["status"] == "stale"
    with pytest.raises(Refusal, match="has changed since"):
        desk.file_undo(done)
    assert cluster.read(path)["data"] == {"a": "2", "b": "theirs"}


def test_undoing_a_new_namespace_takes_nothing_else_with_it(desk, cluster, gateway):
    new = f"{desk.ns}-new"
    done = desk.run("apply", manifest=[namespace(new), configmap(a="1")], namespace=new)
    cluster.create(f"/api/v1/namespaces/{new}/configmaps", configmap("theirs"))

    with pytest.raises(Refusal, match="holds other objects"):
        desk.file_undo(done)
    cluster.delete(f"/api/v1/namespaces/{new}/configmaps/theirs")
    gateway.approve(desk.file_undo(done))

    wait_for(lambda: cluster.read(f"/api/v1/namespaces/{new}")["status"]["phase"] == "Terminating")


def test_a_deleted_pod_offers_no_undo(desk, cluster, gateway):
    cluster.create(desk.path("pods"), {"metadata": {"name": "web"}, "spec": pod_spec()})

    done = desk.run("delete", kind="po", name="web")

    assert desk.review(done).reversibility == "irreversible"
    assert not review.actions(gateway.caller("operator"), gateway.operation(done)).undo


def test_a_repeat_is_replayed_until_someone_overwrites_it(desk, cluster):
    path = desk.given(deployment())
    done = desk.run("scale", **WEB, replicas=3)
    wait_for(lambda: cluster.read(path)["status"].get("updatedReplicas") == 3)

    assert desk.ask("scale", **WEB, replicas=3).id == done
    cluster.patch(path, {"spec": {"replicas": 1}})
    assert desk.held("scale", **WEB, replicas=3) != done


def test_a_plan_makes_a_namespace_fills_it_and_changes_what_it_made(desk, cluster):
    there = {"namespace": (new := f"{desk.ns}-new")}
    plan = submit(
        desk,
        ("apply", {"manifest": namespace(new)}),
        ("apply", {"manifest": deployment(), **there}),
        ("scale", {**WEB, "replicas": 4, **there}),
    )
    page = desk.page(plan)
    assert (f"Namespace {new}" in page, page.count("It depends on an earlier step")) == (True, 2)

    desk.verified(plan)

    assert cluster.read(f"/apis/apps/v1/namespaces/{new}/deployments/web")["spec"]["replicas"] == 4


def test_no_step_runs_if_a_later_ones_object_has_changed(desk, cluster):
    path = desk.given(deployment())
    plan = submit(desk, ("apply", {"manifest": configmap(a="1")}), ("restart", WEB))
    cluster.patch(path, {"spec": {"replicas": 1}})

    assert desk.approve(plan)["status"] == "stale"
    assert desk.live("configmaps", "settings") is None


def test_a_plan_undoes_its_steps_when_one_is_refused(bare_desk, relay, cluster):
    desk, path = bare_desk, bare_desk.given(configmap(a="1"))
    plan = submit(
        desk,
        ("patch", {**SETTINGS, "patch": {"data": {"a": "2", "b": "3"}}}),
        ("apply", {"manifest": configmap("other")}),
        on_failure="undo",
    )
    relay.faults[2] = lambda _: (403, b'{"kind": "Status"}')

    first, second = desk.approve(plan)["steps"]

    assert (first["inverse"]["status"], second["status"]) == ("verified", "failed")
    assert cluster.read(path)["data"] == {"a": "1"}
