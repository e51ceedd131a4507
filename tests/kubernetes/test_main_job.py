"""Each write is previewed by the server's dry run, written once, and read back."""

import difflib
import json

from gateway.operations.reports import receipts
from tests.support.waiting import wait_for

from .samples import configmap, custom, definition, deployment, namespace, new_image, pod_spec

WEB = {"kind": "deploy", "name": "web"}


def changed_lines(shown):
    compared = difflib.ndiff(shown["before"].splitlines(), shown["after"].splitlines())
    return [" ".join(line.split()) for line in compared if line[0] in "+-"]


def images(desk):
    containers = desk.live("deployments", "web")["spec"]["template"]["spec"]["containers"]
    return [container["image"] for container in containers]


def test_a_patch_of_one_container_is_shown_as_one_line_and_keeps_the_other(desk, gateway):
    desk.given(deployment())

    held = desk.held("patch", **WEB, patch=new_image("app:2"))

    seen, (shown,) = desk.review(held), desk.objects(held)
    assert seen.summary == f"Changes Deployment web in {desk.ns}"
    assert (seen.klass, seen.resources) == ("write", [f"{desk.ns}/deployments/web"])
    assert changed_lines(shown) == ["- image: app:1", "+ image: app:2"]
    for word in ("status", "resourceVersion", "managedFields", "uid", "generation", "revision:"):
        assert word not in shown["before"] + shown["after"]
    assert images(desk) == ["app:1", "proxy:1"]

    done = desk.approve(held)
    assert (done["status"], images(desk)) == ("verified", ["app:2", "proxy:1"])
    # No pod ever starts here, and the verdict does not wait for one.
    assert not done["observed"]["progress"][seen.resources[0]].startswith("complete")
    assert "no part of the verdict" in desk.page(held)
    assert done["effect"]["objects"] == {seen.resources[0]: "changed"}
    receipt = receipts.issue(gateway.caller("approver"), held, form="json")
    assert receipt.content["status"] == "verified"


def test_scale_restart_and_delete(desk):
    desk.given(deployment())

    scaled = desk.run("scale", **WEB, replicas=0)
    assert desk.review(scaled).summary.endswith("from 2 to 0 replicas")
    assert desk.live("deployments", "web")["spec"]["replicas"] == 0
    wait_for(lambda: desk.ask("get", **WEB).data["rollout"].startswith("complete: 0 of 0"))

    restarted = desk.run("restart", **WEB)
    notes = desk.live("deployments", "web")["spec"]["template"]["metadata"]["annotations"]
    assert notes["kubectl.kubernetes.io/restartedAt"] in desk.objects(restarted)[0]["after"]
    assert desk.review(restarted).summary.startswith("Restarts")

    deleting = desk.held("delete", **WEB)
    assert desk.review(deleting).klass == "destructive"
    assert desk.live("deployments", "web"), "its dry run must delete nothing"
    desk.verified(deleting)
    assert desk.live("deployments", "web") is None


def test_a_manifest_with_lists_and_values_that_the_server_assigns(desk):
    job = {"template": {"spec": {**pod_spec(), "restartPolicy": "Never"}}}
    manifest = f"""
apiVersion: v1
kind: Service
metadata: {{name: web}}
spec: {{type: NodePort, ports: [{{port: 80}}]}}
---
---
apiVersion: v1
kind: List
items:
- {{apiVersion: batch/v1, kind: Job, metadata: {{name: once}}, spec: {json.dumps(job)}}}
- apiVersion: v1
  kind: ConfigMapList
  items: [{{metadata: {{name: files}}, data: {{conf: "a\\nb\\n"}}}}]
---
apiVersion: v1
kind: Pod
metadata: {{name: tool}}
spec:
  containers: [{{name: a, image: a, resources: {{limits: {{cpu: 0.5}}}}}}]
  volumes: [{{name: files, configMap: {{name: files, defaultMode: 0400}}}}]
"""
    held = desk.held("apply", manifest=manifest)

    service, once, files, _ = desk.objects(held)
    assert "clusterIP: [assigned by the server]" in service["after"]
    assert "controller-uid: [assigned by the server]" in once["after"]
    assert "conf: |\n    a\n    b\n" in files["after"]
    assert desk.live("services", "web") is None
    desk.verified(held)
    assert desk.live("services", "web")["spec"]["ports"][0]["nodePort"]
    assert desk.live("pods", "tool")["spec"]["volumes"][0]["configMap"]["defaultMode"] == 0o400


def test_a_second_apply_removes_what_it_leaves_out_and_skips_what_is_the_same(desk):
    desk.run("apply", manifest=[configmap(a="1", b="2"), configmap("other", c="3")])
    other = desk.live("configmaps", "other")

    again = desk.run("apply", manifest=[configmap(a="1"), configmap("other", c="3")])

    assert [each["action"] for each in desk.objects(again)] == ["changed", "unchanged"]
    assert desk.live("configmaps", "settings")["data"] == {"a": "1"}
    assert desk.live("configmaps", "other") == other
    nothing = desk.approve(desk.held("apply", manifest=configmap(a="1")))
    assert (nothing["status"], nothing["reason"][:18]) == ("unverified", "It changed nothing")


def test_text_that_yaml_would_alter_is_stored_as_it_was_given(desk):
    text = "a\x85b \u2028 c\x7f\ufeff \U0001f600\r\n"

    desk.run("apply", manifest=configmap(a=text))

    assert desk.live("configmaps", "settings")["data"] == {"a": text}


def test_yaml_means_what_it_means_to_kubectl_and_is_shown_so(desk):
    lines = ["---", "# A widget", "apiVersion: a.test/v1", "kind: Widget", "metadata: {name: one}"]
    lines += ["spec:", "  a: &no no", "  b: *no", "  c: [On, 'no', !!str yes, yEs, 0755]", "---"]

    held = desk.run("apply", manifest="\r\n".join(lines))

    stored = {"a": False, "b": False, "c": [True, "no", "yes", "yEs", 0o755]}
    assert desk.live("widgets", "one", "a.test")["spec"] == stored
    assert "- true\n  - 'no'\n  - 'yes'\n" in desk.objects(held)[0]["after"]


def test_a_custom_resource_is_applied_patched_and_scaled(desk):
    one = {"kind": "Widget", "name": "one"}
    desk.run("apply", manifest=custom("Widget", "a.test", size=1, **pod_spec()))

    desk.run("patch", **one, patch={"spec": {"containers": [{"name": "app", "image": "app:2"}]}})
    scaled = desk.run("scale", **one, replicas=4)

    spec = desk.live("widgets", "one", "a.test")["spec"]
    assert ([c["image"] for c in spec["containers"]], spec["size"]) == (["app:2", "proxy:1"], 4)
    assert changed_lines(desk.objects(scaled)[0]) == ["- size: 1", "+ size: 4"]
    assert desk.review(scaled).resources == [f"{desk.ns}/widgets/one"]
    assert [each["name"] for each in desk.ask("list", kind="widgets").data["items"]] == ["one"]
    desk.run("patch", **one, patch={"spec": {"containers": [{"name": "app", "$patch": "delete"}]}})
    assert desk.live("widgets", "one", "a.test")["spec"]["containers"] == spec["containers"][1:]


def test_deleting_a_definition_lists_its_objects(desk, cluster):
    desk.run("apply", manifest=definition("Doodad", "c.test"))
    wait_for(lambda: desk.ask("list", kind="doodads").data)
    path = desk.given(custom("Doodad", "c.test"))

    done = desk.run("delete", kind="crd", name="doodads.c.test")

    assert desk.objects(done)[0]["holds"]["named"] == {f"{desk.ns}/doodads": ["one"]}
    assert cluster.read(path) is None


def test_a_namespace_and_its_objects_in_one_manifest(desk, cluster):
    new = f"{desk.ns}-new"

    held = desk.held("apply", manifest=[deployment(), namespace(new)], namespace=new)

    assert [each["rehearsed"] for each in desk.objects(held)] == [True, False]
    assert desk.review(held).klass == "operate"
    assert "Not rehearsed, since its namespace does not exist yet" in desk.page(held)
    desk.verified(held)
    assert cluster.read(f"/apis/apps/v1/namespaces/{new}/deployments/web")["spec"]["replicas"] == 2


def test_an_object_that_is_refused_in_its_new_namespace_leaves_a_mismatch(desk, cluster):
    new = f"{desk.ns}-new"
    held = desk.held("apply", manifest=[namespace(new), deployment(replicas=-1)], namespace=new)

    done = desk.approve(held)

    assert (done["status"], done["executed"]) == ("mismatch", "yes")
    assert "1 of 2 objects were written" in done["reason"]
    assert "spec.replicas" in done["reason"]
    assert cluster.read(f"/api/v1/namespaces/{new}")


def test_what_the_server_would_refuse_goes_back_to_the_agent(desk, gateway):
    desk.given(deployment())
    misspelt = deployment("other")
    misspelt["spec"]["replcas"] = 3

    assert "greater than or equal" in desk.refused("patch", **WEB, patch={"spec": {"replicas": -1}})
    assert "unknown field" in desk.refused("patch", **WEB, patch={"spec": {"replcas": 1}})
    assert "replcas" in desk.refused("apply", manifest=[configmap(a="1"), misspelt])
    assert "not found" in desk.refused("apply", manifest=configmap(a="1"), namespace="nowhere")
    assert "There is no Deployment" in desk.refused("delete", kind="deploy", name="other")

    assert desk.live("configmaps", "settings") is None
    assert not gateway.events(kind="operation.filed")


def test_calls_that_make_no_sense_are_refused_with_advice(desk):
    desk.given(configmap(a="1"))
    settings, elsewhere = {"kind": "cm", "name": "settings"}, configmap(a="2")
    elsewhere["metadata"]["namespace"] = "default"
    nameless = {**configmap(), "metadata": {"generateName": "x-"}}
    removal = [{"apiVersion": "v1", "kind": "ConfigMap", "name": "settings", "namespace": desk.ns}]

    for advice, tool, arguments in [
        ("names another", "apply", {"manifest": elsewhere}),
        ("Say which", "apply", {"manifest": configmap(), "namespace": None}),
        ("more than once", "apply", {"manifest": [configmap(), configmap()]}),
        ("metadata.name", "apply", {"manifest": nameless}),
        ("no object", "apply", {"manifest": "# nothing"}),
        ("not valid YAML", "apply", {"manifest": "a: [1"}),
        ("applied first", "apply", {"manifest": custom("Gizmo", "a.test")}),
        ("only for an undo", "apply", {"manifest": [], "remove": removal}),
        ("cannot set status", "patch", {**settings, "patch": {"status": {}}}),
        ("Leave it out", "apply", {"manifest": configmap(a="[assigned by the server]")}),
        ("cannot be scaled", "scale", {**settings, "replicas": 1}),
        ("can be restarted", "restart", settings),
        ("Only a pod", "logs", settings),
        ("no kind", "get", {"kind": "pods/exec", "name": "x"}),
        ("has no get", "get", {"kind": "tokenreviews", "name": "x"}),
        *(("A name", "get", {"kind": "po", "name": n}) for n in ("x/exec", "..", "x%2Fproxy", "")),
        *(("A namespace", "get", {**settings, "namespace": n}) for n in ("_cluster", "a/b", "*")),
    ]:
        assert advice in desk.refused(tool, **arguments)
    assert desk.live("configmaps", "settings")["data"] == {"a": "1"}


def test_deleting_a_namespace_lists_what_it_holds_and_waits_until_it_is_gone(
    desk, gateway, cluster
):
    desk.given(deployment())
    slow = desk.given(configmap(a="1"))
    cluster.patch(slow, {"metadata": {"finalizers": ["a.test/backup"]}})
    wait_for(lambda: len(desk.live("pods", "")["items"]) == 2)
    ask = {"kind": "ns", "name": desk.ns}

    outdated = desk.held("delete", **ask)
    assert desk.objects(outdated)[0]["holds"] == {
        "named": {
            f"{desk.ns}/configmaps": ["settings"],
            f"{desk.ns}/deployments": ["web"],
            f"{desk.ns}/serviceaccounts": ["default"],
        },
        "owned": {f"{desk.ns}/pods": 2, f"{desk.ns}/replicasets": 1},
        "unlisted": [],
    }
    assert desk.review(outdated).summary == f"Deletes Namespace {desk.ns}, and 6 objects with it"
    assert desk.review(outdated).reversibility == "irreversible"
    desk.given(custom("Widget", "a.test"))
    assert desk.approve(outdated)["status"] == "stale"

    gateway.approve(held := desk.held("delete", **ask))
    wait_for(lambda: gateway.operation(held).reads > 8)
    wait_for(lambda: "a.test/backup" in str(desk.agent.get(held)["observed"]["progress"]))
    assert gateway.operation(held).status == "verifying"
    cluster.patch(slow, {"metadata": {"finalizers": None}})
    assert gateway.settled(held)["status"] == "verified"
    assert cluster.read(f"/api/v1/namespaces/{desk.ns}") is None


def test_a_deletion_that_never_ends_is_not_called_done(bare_desk, cluster):
    desk = bare_desk.install(tools={"delete": {"verify_for": "1s"}})
    stuck = desk.given(configmap(a="1"))
    cluster.patch(stuck, {"metadata": {"finalizers": ["a.test/backup"]}})
    settings = {"kind": "cm", "name": "settings"}

    done = desk.approve(desk.held("delete", **settings))

    assert (done["status"], done["code"]) == ("unverified", "not_finished")
    assert "a.test/backup" in str(done["observed"]["progress"])
    released = desk.run("patch", **settings, patch={"metadata": {"finalizers": None}})
    assert (desk.review(released).klass, cluster.read(stuck)) == ("destructive", None)
