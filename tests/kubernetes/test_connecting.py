"""Credentials, the cluster's identity, and the commands and pages that speak of the target."""

import json
import re
from contextlib import closing

from click.testing import CliRunner

from gateway.connectors.kubernetes import credentials
from gateway.operations.setup import secrets
from gateway.operations.upstream import pinning
from gateway.site.cli import config, doctor, policy, tools
from tests.support.kubernetes import LIMITED_TOKEN, TOKENS, encoded

from .relay import Relay
from .samples import configmap

SETTINGS = {"kind": "cm", "name": "settings"}


def run(module, *arguments):
    result = CliRunner().invoke(module.command, list(map(str, arguments)))
    assert not isinstance(result.exception, Exception) or result.output, result.exception
    return result.output


def test_a_client_certificate_will_do(bare_desk, cluster):
    issued = cluster.authority.issue_cert(
        "us.test", common_name="us", organization_name="system:masters"
    )
    user = {
        "client-certificate-data": encoded(issued.cert_chain_pems[0].bytes().decode()),
        "client-key-data": encoded(issued.private_key_pem.bytes().decode()),
    }

    bare_desk.install(cluster.kubeconfig(user)).run("apply", manifest=configmap(a="1"))

    assert bare_desk.live("configmaps", "settings")["data"] == {"a": "1"}


def test_what_keeps_us_from_the_cluster_is_said(bare_desk, gateway, cluster, tmp_path):
    program = {"exec": {"command": "touch", "args": [str(tmp_path / "ran")]}}
    untrusted = {"certificate-authority-data": None}
    for kubeconfig, settings, said in [
        (cluster.kubeconfig(program), {}, "would run a program"),
        (cluster.kubeconfig({"token": "not-known-there"}), {}, "refused our credential"),
        (cluster.kubeconfig(**untrusted), {}, "certificate"),
        (cluster.kubeconfig(), {"network": {}}, "targets.prod.network.allow"),
    ]:
        secrets.store("default", "kubeconfig", kubeconfig, actor="host")
        gateway.apply(bare_desk.configuration(**settings))
        assert said in pinning.refresh("default", "prod").error
    assert not (tmp_path / "ran").exists()


def test_a_new_token_keeps_a_request_and_another_cluster_does_not(desk, gateway, cluster):
    first, second = (desk.held("apply", manifest=configmap(name)) for name in ("a", "b"))

    rotated = cluster.kubeconfig({"token": TOKENS["colleague"]})
    secrets.store("default", "kubeconfig", rotated, actor="host")
    desk.verified(first)

    with closing(Relay(cluster)) as other:
        secrets.store("default", "kubeconfig", cluster.kubeconfig(server=other.url), actor="host")
        assert desk.ask("get", kind="cm", name="a").code == "target_suspended"
        assert f"and now {other.url}" in run(tools, "diff", "prod")
        gateway.pin("prod")
        assert (gateway.settled(second)["status"], other.writes) == ("stale", [])


def test_in_a_pod_the_token_is_read_again_for_each_request(
    bare_desk, cluster, tmp_path, monkeypatch
):
    monkeypatch.setattr(credentials, "SERVICE_ACCOUNT", tmp_path)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(cluster.port))
    (tmp_path / "ca.crt").write_text(cluster.ca)
    (tmp_path / "token").write_text(LIMITED_TOKEN)
    desk = bare_desk
    desk.gateway.install(desk.configuration(in_cluster=True))
    desk.given(configmap(a=TOKENS["counterseal"]))
    assert "forbidden" in desk.ask("get", **SETTINGS).text

    (tmp_path / "token").write_text(TOKENS["counterseal"])

    assert desk.ask("get", **SETTINGS).data["object"]["data"] == {"a": "[masked]"}


def test_the_commands_know_the_kind(desk, cluster, tmp_path):
    grants = [(["read", "write"], ["shop/*"]), (["operate"], ["shop/secrets/*"])]
    rules = [{"when": 'target == "prod" && "shop/deployments/web" in resources', "then": "allow"}]
    document = {"version": 1, **desk.configuration(grants=grants, rules=rules)}
    (file := tmp_path / "counterseal.yaml").write_text(json.dumps(document))

    checked = run(config, "check", file)

    assert ("valid" in checked, "warning" in checked.lower()) == (True, False), checked
    assert f"answers at {cluster.url} (CA " in run(doctor)
    found = {"changes": ["shop/roles/x"], "operates": True, "rows": 1}
    case = {"name": "a role", "tool": "prod_apply", "arguments": {"manifest": "x"}, "found": found}
    cases = [{**case, "groups": ["staff"], "expect": {"decision": "deny", "code": "forbidden"}}]
    (tests := tmp_path / "cases.yaml").write_text(json.dumps({"cases": cases}))
    assert "1 passed" in (said := run(policy, "test", tests, "--config", file)), said
    assert "rehearsed and read back" in run(tools, "list", "prod")


def test_the_console_knows_the_kind(desk, gateway, cluster):
    done = desk.run("apply", manifest=configmap(a="1"))
    admin = gateway.client("admin")
    within = ["", "change/", "remove/", "review/"]
    within += [f"{p}/?tool={t}" for p in ("tool", "probe", "pair") for t in ("get", "apply")]

    for path in ["/targets/", "/insights/", *(f"/targets/prod/{rest}" for rest in within)]:
        page = admin.get(path, follow=True)
        assert page.status_code == 200, path
        words = re.sub("<[^>]*>", " ", page.text)
        assert not re.search(r"database|statement|schema\.table", words), path
    saved = {"version": "1", "tool_prefix": "k_", "timeout": "20s", "allow": "127.0.0.1/32"}
    admin.post("/targets/prod/change/", saved)
    assert "k_apply" in desk.agent.tools()
    assert cluster.url in admin.get("/targets/prod/").text
    assert "Creates ConfigMap settings" in desk.page(done, under="audit/receipts")
