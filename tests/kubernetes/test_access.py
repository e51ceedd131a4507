"""Grants and rules go by one name for each object, however a call spells it."""

from contextlib import closing

from gateway.catalog import rulebook
from gateway.operations.setup import grant_warnings
from tests.support.gateway import CLASSES
from tests.support.kubernetes import LIMITED_TOKEN

from .relay import Server
from .samples import configmap, custom, deployment, namespace, pod_spec, secret

ALLOW_WRITES = {"when": 'class != "read"', "then": "allow"}
SETTINGS = {"kind": "cm", "name": "settings"}
RBAC = "rbac.authorization.k8s.io"


def test_every_spelling_and_every_object_of_a_manifest_is_checked(bare_desk, gateway):
    desk = bare_desk.install(grants=[(CLASSES, [f"{bare_desk.ns}/deployments/*"])])
    desk.given(deployment())
    desk.given(configmap(a="1"))

    for kind in (
        "Deployment",
        "deployments",
        "deploy",
        "DEPLOYMENT",
        "deployments.apps",
        "deploy.v1.apps",
    ):
        assert desk.ask("get", kind=kind, name="web").data["object"]["spec"]["replicas"] == 2
    for kind in ("ConfigMap", "configmaps", "cm"):
        desk.refused("get", "forbidden", kind=kind, name="settings")
        desk.refused("list", "forbidden", kind=kind)
    desk.refused("list", "forbidden", kind="deploy", namespace=None)
    desk.refused("delete", "forbidden", kind="deploy", name="web", namespace="default")
    hiding = {"apiVersion": "v1", "kind": "List", "items": [configmap(a="2")]}
    for other in (configmap(a="2"), hiding, namespace(desk.ns)):
        desk.refused("apply", "forbidden", manifest=[deployment(replicas=3), other])

    assert not gateway.events(kind="rehearsal"), "nothing is tried before the grants are checked"


def test_a_plural_of_two_groups_cannot_be_confused(bare_desk):
    granted = [f"{bare_desk.ns}/{p}/*" for p in ("services", "gadgets", "gadgets.a.test", "events")]
    desk = bare_desk.install(grants=[(CLASSES, granted)])

    desk.refused("apply", "forbidden", manifest=custom("Service", "a.test"))
    desk.refused("apply", "forbidden", manifest=custom("Gadget", "b.test"))
    ours = desk.run("apply", manifest=custom("Gadget", "a.test"))

    assert desk.review(ours).resources == [f"{desk.ns}/gadgets.a.test/one"]
    assert "gadgets.a.test or gadgets.b.test" in desk.refused("get", kind="Gadget", name="one")
    assert desk.ask("get", kind="Gadget.a.test", name="one").data["object"]["kind"] == "Gadget"
    for kind in ("services", "events", "events.events.k8s.io"):
        assert desk.ask("list", kind=kind).data == {"items": []}


def test_a_list_pages_and_shows_nothing_that_a_rule_keeps_from_get(bare_desk):
    private = f'"{bare_desk.ns}/configmaps/private" in resources'
    desk = bare_desk.install(rules=[{"when": private, "then": "deny"}])
    for name in ("a", "b", "private"):
        desk.given(configmap(name, x="1"))

    assert desk.ask("list", kind="cm").code == "policy_denied"
    ask = {"kind": "cm", "field_selector": "metadata.name!=private", "limit": 1}
    first = desk.ask("list", **ask).data
    second = desk.ask("list", **ask, **{"continue": first["continue"]}).data
    assert [page["items"][0]["name"] for page in (first, second)] == ["a", "b"]
    assert first["items"][0]["columns"]["Data"] == 1
    assert "unable to parse" in desk.refused("list", kind="cm", label_selector="a b c")


def test_a_rule_frees_a_write_but_no_change_to_rbac_admission_or_secrets(bare_desk, gateway):
    desk = bare_desk.install(rules=[ALLOW_WRITES])
    role = {"apiVersion": f"{RBAC}/v1", "kind": "Role", "metadata": {"name": "a:b"}}
    webhooks = {
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": "none"},
    }
    lax = {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "privileged"}}}
    nobody = {"apiVersion": "v1", "kind": "ConfigMap", "name": "gone", "uid": "1"}

    assert gateway.settled(desk.ask("apply", manifest=configmap(a="1")).id)["status"] == "verified"
    for klass, tool, arguments in [
        ("operate", "apply", {"manifest": [configmap(a="2"), role]}),
        ("operate", "apply", {"manifest": webhooks}),
        ("operate", "apply", {"manifest": secret(password="x")}),
        ("operate", "patch", {"kind": "ns", "name": desk.ns, "patch": lax}),
        (
            "destructive",
            "patch",
            {**SETTINGS, "patch": {"metadata": {"ownerReferences": [nobody]}}},
        ),
    ]:
        assert desk.review(desk.held(tool, **arguments)).klass == klass

    desk.install(grants=[(["read", "write"], ["*"])], rules=[ALLOW_WRITES])
    desk.refused("apply", "forbidden", manifest=role)
    assert desk.live("configmaps", "settings")["data"] == {"a": "1"}


def test_a_pattern_for_one_kind_covers_no_other_by_its_name(bare_desk):
    desk = bare_desk.install(grants=[(["read"], ["*/pods/*", "*-dev/*"]), (["write"], ["*"])])
    desk.given(configmap("pods", a="private"))

    assert desk.ask("list", kind="pods").data == {"items": []}
    for name in ("pods", "db-dev"):
        desk.refused("get", "forbidden", kind="cm", name=name)
    held = desk.held("patch", kind="cm", name="pods", patch={"data": {"b": "1"}})
    assert desk.objects(held, "operator")[0]["hidden"]


def test_operate_is_needed_on_the_objects_that_ask_for_it_and_on_no_others(bare_desk):
    secrets = (["operate"], [f"{bare_desk.ns}/secrets/*"])
    desk = bare_desk.install(grants=[secrets])
    desk.run("apply", manifest=secret(password="x"))
    both = [configmap(a="1"), secret(password="y")]
    desk.refused("apply", "forbidden", manifest=both)
    desk.refused("apply", "forbidden", manifest=both[0])

    desk.install(grants=[secrets, (["write"], [f"{desk.ns}/*"])])
    assert desk.review(desk.run("apply", manifest=both)).klass == "operate"
    account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "robot"}}
    desk.refused("apply", "forbidden", manifest=[*both, account])


def test_being_destructive_too_does_not_spare_a_call_its_operate_grant(bare_desk, cluster):
    desk, ns = bare_desk.install(), {"kind": "ns", "name": bare_desk.ns}
    desk.given(secret(password="x"))
    strict = {"pod-security.kubernetes.io/enforce": "restricted"}
    cluster.patch(f"/api/v1/namespaces/{desk.ns}", {"metadata": {"labels": strict}})
    owner = {"apiVersion": "v1", "kind": "Namespace", "name": "default", "uid": "1"}
    waiting = desk.held("delete", kind="secret", name="login")

    desk.install(grants=[(["read", "write", "destructive"], ["*"])])

    assert desk.gateway.settled(waiting)["executed"] == "no"
    desk.refused("delete", "forbidden", kind="secret", name="login")
    lax = {"metadata": {"labels": None, "ownerReferences": [owner]}}
    desk.refused("patch", "forbidden", **ns, patch=lax)
    desk.held("delete", **ns)


def test_admins_are_told_what_a_tool_may_be_and_what_a_pattern_misses(bare_desk, gateway):
    bare_desk.install(grants=[(["operate"], ["shop", "*/web", "shop/*", "shop/secrets/a"])])
    book = rulebook.current("default")

    warned = [words for path, words in grant_warnings.in_(book, []) if path[-1] != "to"]

    assert [words.partition(" matches nothing")[0] for words in warned] == ["'shop'", "'*/web'"]
    assert book.tool("prod", "apply").classes == ("write", "operate", "destructive")
    assert book.tool("prod", "delete").classes == ("destructive",)


def test_deleting_a_namespace_needs_a_grant_on_all_that_it_holds(bare_desk):
    ns = bare_desk.ns
    desk = bare_desk.install(grants=[(CLASSES, [f"_cluster/namespaces/{ns}", f"{ns}/pods/*"])])
    desk.refused("delete", "forbidden", kind="ns", name=ns)

    desk.given(secret(password="x"))
    desk.install(rules=[{"when": 'resources.exists(r, r.contains("/secrets/"))', "then": "deny"}])
    assert desk.ask("delete", kind="ns", name=ns).code == "policy_denied"


def test_a_write_is_no_way_to_read(bare_desk):
    desk = bare_desk.install(grants=[(["write"], ["*"])])
    desk.given(deployment())
    desk.given(configmap(a="not for the operator"))

    held = desk.held("patch", **SETTINGS, patch={"data": {"b": "1"}})
    other = {"spec": {"selector": {"matchLabels": {"x": "y"}}}}
    reason = desk.refused("patch", kind="deploy", name="web", patch=other)

    assert "not for the operator" in desk.page(held)
    assert "not for the operator" not in desk.page(held, "operator")
    assert "not for the operator" not in str(desk.review(held, "operator").as_json())
    assert ("spec.selector" in reason, '"app"' in reason) == (True, False)


def test_the_clusters_own_rbac_holds_and_what_it_hides_is_said(bare_desk, cluster):
    desk = bare_desk.install(cluster.kubeconfig({"token": LIMITED_TOKEN}))
    desk.given(configmap(a="1"))
    rule = {"apiGroups": [""], "resources": ["namespaces"], "verbs": ["get", "delete"]}
    named = {"metadata": {"name": desk.ns}}
    cluster.create(f"/apis/{RBAC}/v1/clusterroles", {**named, "rules": [rule]})
    binding = {
        "roleRef": {"kind": "ClusterRole", "name": desk.ns},
        "subjects": [{"kind": "User", "name": "limited"}],
    }
    cluster.create(f"/apis/{RBAC}/v1/clusterrolebindings", named | binding)

    assert "forbidden" in desk.refused("apply", manifest=configmap(a="2"))
    held = desk.held("delete", kind="ns", name=desk.ns)

    assert "at least 0 objects" in desk.review(held).summary
    assert "It may hold more than is listed" in desk.page(held)


def test_a_pods_log_comes_from_its_node(desk, cluster):
    asked = []

    def kubelet(_method, path, _headers, _body):
        asked.append(path)
        return 200, b"started\nlistening\n"

    with closing(Server(cluster, kubelet)) as node:
        status = {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": node.port}},
        }
        cluster.create("/api/v1/nodes", {"metadata": {"name": desk.ns}, "status": status})
        pod = {"metadata": {"name": "web"}, "spec": {**pod_spec(), "nodeName": desk.ns}}
        cluster.create(desk.path("pods"), pod)

        told = desk.ask("logs", name="web", container="app", tail_lines=2)

    assert told.data == {"log": "started\nlistening\n", "more": False}
    assert asked == [f"/containerLogs/{desk.ns}/web/app?tailLines=2"]
    assert "choose one of: [app proxy]" in desk.ask("logs", name="web").text
