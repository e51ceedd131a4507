"""Kubeconfigs, settings and comparisons."""

import base64
import json

import pytest
import trustme

from gateway.catalog import scanner
from gateway.config import hostonly, loading
from gateway.connectors.base import NotSent
from gateway.connectors.kubernetes import credentials, objects, patches, secret_values
from gateway.connectors.kubernetes.definitions import TOOLS
from gateway.connectors.masking import Masker

TOKEN = "a-token-that-must-not-be-quoted"


def kubeconfig(user=None, **cluster):
    return f"""
current-context: one
contexts: [{{name: one, context: {{cluster: one, user: one}}}}]
clusters: [{{name: one, cluster: {json.dumps({"server": "https://k.example:6443", **cluster})}}}]
users: [{{name: one, user: {json.dumps({"token": TOKEN, **(user or {})})}}}]
"""


def document(**target):
    text = json.dumps({"version": 1, "targets": {"prod": {"kind": "kubernetes", **target}}})
    return loading.parse(text.encode()).document


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (kubeconfig({"exec": {"command": "aws"}}), "would run a program"),
        (kubeconfig({"auth-provider": {"name": "oidc"}}), "would run a program"),
        *(
            (kubeconfig({key: "x.pem"}), "names a file")
            for key in ("tokenFile", "client-key", "client-certificate")
        ),
        (kubeconfig(**{"certificate-authority": "ca.pem"}), "names a file"),
        (kubeconfig(**{"proxy-url": "http://proxy.example"}), "Only the installation"),
        (kubeconfig(**{"insecure-skip-tls-verify": True}), "would trust any server"),
        (kubeconfig({"as": "someone"}), "`as` is not supported"),
        (kubeconfig({"token": ""}), "needs a token"),
        (kubeconfig({"client-key-data": "!"}), "not PEM"),
        (kubeconfig(server="http://k.example"), "https://"),
        (kubeconfig(server=f"https://u:{TOKEN}@k.example"), "without credentials"),
        (kubeconfig().replace("current-context: one", "current-context: two"), "names none"),
        (kubeconfig() + f"broken: [{TOKEN}", "not valid YAML"),
        ("~/.kube/config", "not its name"),
        ("users: 3", "needs a name"),
    ],
)
def test_a_kubeconfig_can_neither_run_a_program_nor_name_a_file(text, said):
    with pytest.raises(NotSent, match="the secret prod") as refused:
        credentials.from_kubeconfig(text, "prod")
    assert (said in str(refused.value), TOKEN in str(refused.value)) == (True, False)


def test_a_kubeconfig_as_windows_saves_it_is_read():
    text = "\ufeff" + kubeconfig(**{"insecure-skip-tls-verify": False}).replace("\n", "\r\n")
    found = credentials.from_kubeconfig(text, "prod")
    assert (found.address, found.token) == ("https://k.example:6443", TOKEN)
    assert TOKEN not in repr(found)


def test_another_authority_at_the_same_url_is_another_cluster():
    one, other = (credentials.Credentials("https://k.example", ca) for ca in ("one", "other"))
    assert one.address != other.address


def test_the_token_and_the_key_in_a_kubeconfig_are_masked():
    key = trustme.CA().private_key_pem.bytes()
    inside = base64.b64encode(key).decode()
    mask = Masker([kubeconfig({"client-key-data": inside})])

    for text in (TOKEN, inside, key.decode().splitlines()[1]):
        assert mask.text(f"<{text}>") == "<[masked]>"
    assert mask.text("https://k.example:6443") == "https://k.example:6443"


def test_our_own_tools_do_not_alarm_their_reviewer():
    assert scanner.scan({"prod": TOOLS}) == []


def test_only_the_host_gives_a_target_the_pods_own_account():
    with_a_secret = document(kubeconfig={"secret": "k"})
    [(path, _)] = hostonly.changes(with_a_secret, document(in_cluster=True))
    assert path == ("targets", "prod", "in_cluster")


@pytest.mark.parametrize(
    ("tool", "klass"), [("apply", "read"), ("delete", "write"), ("get", "write")]
)
def test_a_contract_cannot_give_a_tool_a_class_that_is_untrue(tool, klass):
    with pytest.raises(loading.Invalid, match=f"the class of {tool} must be"):
        document(in_cluster=True, tools={tool: {"class": klass}})


@pytest.mark.parametrize(
    ("before", "after", "now", "shown"),
    [
        ({"a": 1}, {"a": 2}, {"a": 2, "b": 1}, True),
        ({"a": 1, "b": 1}, {"a": 2, "b": 1}, {"a": 2, "b": 7}, True),
        ({"a": 1}, {"a": True}, {"a": 1}, False),
        ({"a": 1, "b": {}}, {"a": 1}, {"a": 1, "b": {}}, False),
        ({"a": [1]}, {"a": [2]}, {"a": [2, 1]}, False),
        (None, {"a": {"b": 1}}, {"a": {}}, False),
        (None, {"ip": objects.ASSIGNED}, {"ip": "10.0.0.1"}, True),
        (None, {"ip": objects.ASSIGNED}, {}, False),
        ({}, {"finalizers": ["a"]}, {"finalizers": ["b", "a"]}, True),
        ({"finalizers": ["a"]}, {}, {"finalizers": ["a"]}, False),
    ],
)
def test_what_counts_as_showing_a_change(before, after, now, shown):
    assert objects.shows_change(before, after, now) is shown


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        ([{"name": "a", "x": None, "y": 2}], [{"name": "a", "y": 2}, {"name": "b"}]),
        ([{"name": "c"}], [{"name": "a", "x": 1}, {"name": "b"}, {"name": "c"}]),
        ([{"name": "c"}, {"$patch": "replace"}], [{"name": "c"}]),
        (["plain"], ["plain"]),
    ],
)
def test_the_lists_of_a_custom_resource_are_merged_by_name(given, sent):
    current = {"list": [{"name": "a", "x": 1}, {"name": "b"}]}
    assert patches.as_merge_patch({"list": given}, current) == {"list": sent}


@pytest.mark.parametrize(
    "manifest",
    [
        'apiVersion: v1\nkind: "\\x53ecret"\nmetadata: {name: a}\nstringData: {k: VALUE}',
        "apiVersion: v1\nkind: SecretList\nitems: [{metadata: {name: a}, data: {k: VALUE}}]",
        "apiVersion: v1\nkind: Secret\nmetadata: {name: a, annotations: {k: VALUE}}\ndat: VALUE",
        "kind: Secret\nstringData: {k: VALUE",
    ],
)
def test_a_secret_in_a_manifest_is_concealed_however_it_is_written(manifest):
    assert "VALUE" not in str(secret_values.concealed({"manifest": manifest}))
