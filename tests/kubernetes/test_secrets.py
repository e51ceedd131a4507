"""A Secret's values reach no agent, page or log."""

import json
import logging

import pytest

from gateway.operations.actions import edits
from gateway.operations.reports import plans, receipts, review
from gateway.policy.refusals import Refusal
from tests.support.kubernetes import TOKENS, encoded

from .samples import configmap, secret

OLD, NEW = "old-password-1", "new-password-2"
LOGIN = {"kind": "Secrets", "name": "login"}


@pytest.fixture
def login(desk):
    copy = json.dumps(secret(password=OLD))
    notes = {
        "kubectl.kubernetes.io/last-applied-configuration": copy,
        "kapp.k14s.io/original": copy,
    }
    made = secret(password=OLD, user="admin")
    made["metadata"]["annotations"] = notes
    return desk.given(made)


def assert_untold(*things):
    said = str(things)
    for value in (OLD, NEW):
        assert value not in said
        assert encoded(value)[:16] not in said


def all_said_of(desk, operation_id):
    gateway = desk.gateway
    operation, approver = gateway.operation(operation_id), gateway.caller("approver")
    return [
        *(desk.page(operation_id, person) for person in ("approver", "operator")),
        desk.page(operation_id, under="audit/receipts"),
        desk.agent.get(operation_id),
        plans.preview(approver, operation),
        review.of(approver, operation, revealed=True).as_json(),
        receipts.issue(approver, operation_id, form="json").text,
        operation.payload.request,
        gateway.events(),
    ]


def test_reads_give_the_keys_alone(desk, login):
    got, listed = desk.ask("get", **LOGIN), desk.ask("list", kind="secret")

    assert got.data["object"]["data"] == {"password": "[hidden]", "user": "[hidden]"}
    assert [each["name"] for each in listed.data["items"]] == ["login"]
    assert_untold(got, listed)
    assert "would replace it" in desk.refused("apply", manifest=got.data["object"])


@pytest.mark.parametrize(
    ("tool", "arguments", "left"),
    [
        ("patch", {**LOGIN, "patch": {"stringData": {"password": NEW}}}, NEW),
        ("apply", {"manifest": f"{configmap(a='1')}\n---\n{secret(password=NEW)}"}, NEW),
        ("delete", LOGIN, None),
    ],
    ids=["patch", "apply", "delete"],
)
def test_a_write_and_its_undo_tell_nobody(desk, login, cluster, caplog, tool, arguments, left):
    caplog.set_level(logging.DEBUG, "gateway")
    before, held = cluster.read(login), desk.held(tool, **arguments)
    said = [desk.page(held, rest="edit/"), *all_said_of(desk, held)]
    assert (
        not left or "password: '[hidden, and set by this call]'" in desk.objects(held)[-1]["after"]
    )

    desk.verified(held)
    now = cluster.read(login)
    assert (now and now["data"]["password"]) == (left and encoded(left))
    undone = desk.undo(held)

    assert cluster.read(login)["data"] == before["data"]
    assert OLD in cluster.read(login)["metadata"]["annotations"]["kapp.k14s.io/original"]
    assert_untold(said, all_said_of(desk, held), all_said_of(desk, undone), caplog.text)


def test_neither_a_refusal_nor_a_right_guess_tells_a_value(desk, login, gateway):
    def told(guess):
        reply = desk.ask("patch", **LOGIN, patch={"stringData": {"password": guess}})
        return reply.envelope["effect"], desk.objects(reply.id, "operator")

    assert told(OLD) == told(NEW)
    assert_untold(
        desk.refused("patch", **LOGIN, patch={"stringdata": {"password": NEW}}),
        desk.refused("patch", **LOGIN, patch={"data": {"password": NEW}}),
        desk.refused("patch", **LOGIN, patch={"data": {"a/b": encoded(NEW)}}),
        desk.refused("apply", manifest={**secret(), "data": {"password": [NEW]}}),
    )
    denying = desk.install(rules=[{"when": 'class == "operate"', "then": "deny"}])
    denied = denying.ask("apply", manifest=secret(other=NEW))
    assert_untold(desk.page(denied.id, "operator"), gateway.operation(denied.id).payload.request)


def test_it_is_concealed_where_the_contract_sets_the_kind(desk, login):
    desk.install(tools={"patch": {"inject": {"kind": "Secret"}}})

    held = desk.run("patch", name="login", patch={"stringData": {"password": NEW}})

    assert_untold(all_said_of(desk, held))


def test_an_edit_neither_writes_the_mask_nor_lays_the_value_open(desk, login, gateway, cluster):
    desk.given(configmap("login", a="1"))
    held = desk.held("patch", **LOGIN, patch={"data": {"password": encoded(NEW)}})
    edit = gateway.caller("approver"), held, gateway.operation(held).digest

    with pytest.raises(Refusal, match="would replace it"):
        edits.edit(*edit, {"kind": "secret"})
    with pytest.raises(Refusal):
        edits.edit(*edit, {"kind": "cm"})

    assert_untold(all_said_of(desk, held))
    assert cluster.read(login)["data"]["password"] == encoded(OLD)


def test_a_step_that_is_rehearsed_only_at_its_turn_is_concealed_too(desk, login, cluster):
    steps = [
        {"tool": "prod_patch", "arguments": {**LOGIN, "namespace": desk.ns, "patch": patch}}
        for patch in ({"metadata": {"labels": {"a": "b"}}}, {"stringData": {"password": NEW}})
    ]
    plan = desk.agent.call("submit_plan", title="Rotate", steps=steps).id
    said = all_said_of(desk, plan)

    desk.verified(plan)

    assert cluster.read(login)["data"]["password"] == encoded(NEW)
    assert_untold(said, all_said_of(desk, plan))


def test_a_plan_does_not_copy_the_mask_in_place_of_a_value(desk, login):
    value = {"$from": "read", "pointer": "/object/data/password"}
    steps = [
        {"id": "read", "tool": "prod_get", "arguments": {**LOGIN, "namespace": desk.ns}},
        {"tool": "prod_apply", "arguments": {"manifest": configmap(a=value), "namespace": desk.ns}},
    ]

    done = desk.approve(desk.agent.call("submit_plan", title="Copy", steps=steps).id)

    assert (done["status"], "cannot be copied" in done["reason"]) == ("failed", True), done
    assert desk.live("configmaps", "settings") is None


def test_our_own_token_is_masked_wherever_it_turns_up(desk):
    token = TOKENS["counterseal"]
    path = desk.given(configmap(note=f"use {token}"))
    settings = {"kind": "cm", "name": "settings"}

    done = desk.run("patch", **settings, patch={"data": {"note": "gone"}})
    undone = desk.undo(done)

    assert desk.cluster.read(path)["data"] == {"note": f"use {token}"}
    assert token not in str([desk.ask("get", **settings), *map(desk.page, (done, undone))])
