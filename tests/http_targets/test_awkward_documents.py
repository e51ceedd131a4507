"""What real descriptions hold, and the first importer stumbled over."""

import json
import os
import re
import subprocess
import sys

import pytest

from gateway.config.expressions import Scope
from gateway.connectors.http.document import BadDocument
from gateway.connectors.http.paths import BadRequest
from gateway.operations.upstream import pinning

from .described import TEXT, fields, named, operation
from .documents import binding, contract, document, imported, request, with_body
from .steps import approved

FROM = {"name": "From", "in": "header", "required": True}
SPOILT = {
    "/a": {"get": operation("twice"), "post": operation("page", FROM)},
    "/b": {"get": operation("twice"), "put": operation("sound")},
}
PROJECTS = {
    "/projects/{id}": {"get": operation("get")},
    "/projects/{id}/issues": {"get": operation("issues")},
    "/projects/{id}/milestones/{number}/issues": {"get": operation("planned")},
}
# Alike in the 80 characters that are kept of a name, as Kubernetes' are.
LONG = ["a" * 80 + letter for letter in "bcdefg"]
COLLIDING = document(
    {"/a": {"post": with_body(fields(**{name[-1]: named(name[-1]) for name in LONG}))}},
    components={
        "schemas": {name[-1]: {"items": named(name)} for name in LONG}
        | {name: {"const": name[-1]} for name in LONG}
    },
)


def test_a_shared_operation_id_or_a_required_header_spoils_only_its_operation():
    tools = imported(document(SPOILT), operations=["twice", "page", "sound"])
    exposed = {name: contract(tool)["expose"] for name, tool in tools.items()}
    assert exposed == {"get_a": True, "get_b": True, "sound": True, "page": False}
    assert request(tools["get_b"]).target == "/b"
    with pytest.raises(BadRequest, match="needs the header From"):
        request(tools["page"])


def test_the_review_says_what_cannot_be_sent_and_what_to_do(gateway, api):
    api.document = document(SPOILT)
    gateway.apply({"targets": {"api": api.target(openapi=f"{api.url}/openapi")}})
    admin = gateway.client("admin")
    pinning.refresh("default", "api")

    said = admin.get("/targets/api/review/").content.decode().partition("What cannot be sent")[2]

    advice = re.sub("<.*?>", "", said.partition("</section>")[0])
    assert "needs the header From; set that under `headers`: page" in advice
    assert re.search("own operationId.*: get_a, get_b", advice)


def test_a_required_header_that_the_admin_sets_is_sent(gateway, api):
    api.respond = lambda seen: (200, {})
    approved(gateway, api.install(gateway, SPOILT, headers={"from": "a@b.test"}).call("api_page"))
    assert [seen.headers["from"] for seen in api.writes] == ["a@b.test"]


def test_arguments_get_names_that_models_accept_and_are_sent_under_their_own():
    names = ["include[]", "include", "$.xgafv", "Date<", "Date>", "counterseal_key", "é", "x" * 70]
    tool = imported(document({"/a/{+name}/{body}": {"get": operation("op", *names)}}))["op"]
    arguments = list(tool["inputSchema"]["properties"])

    sent = request(tool, **{argument: str(n) for n, argument in enumerate(arguments)})

    assert all(re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", argument) for argument in arguments)
    assert arguments[:7] == [
        *("name", "path_body", "query_include", "include", "xgafv", "Date_lt", "Date_gt")
    ]
    assert sent.path == "/a/0/1"
    assert {"include%5B%5D=2", "include=3", "%24.xgafv=4", "counterseal_key=7"} < {
        *sent.target.partition("?")[2].split("&")
    }


@pytest.mark.parametrize(
    ("path", "node", "klass"),
    [
        ("/pods/{name}/exec", {}, "destructive"),
        ("/pods/{name}/attach", {}, "destructive"),
        ("/pods/{name}/portforward", {}, "destructive"),
        ("/nodes/{name}/proxy/{path}", {}, "destructive"),
        ("/machines/{name}/console", {"x-kubernetes-action": "connect"}, "destructive"),
        ("/shell", {"responses": {"101": {}}}, "destructive"),
        ("/pods/{name}/log", {}, "read"),
        ("/settings/proxy", {}, "read"),
    ],
)
def test_a_get_that_opens_a_channel_is_no_read_and_previews_nothing(path, node, klass):
    tools = imported(
        document({path: {"get": {"operationId": "op"} | node, "put": operation("put")}})
    )
    assert contract(tools["op"])["class"] == klass
    assert ("observe" in contract(tools["put"])) == (klass == "read")


def test_a_slash_is_sent_encoded_and_stays_so_in_the_resource(gateway, api):
    api.respond = lambda seen: (200, [])
    granted = ["/projects/acme%2F*", "/projects/7/*"]
    agent = api.install(gateway, PROJECTS, encoded_slashes=["id"], raw=True, resources=granted)

    assert not agent.call("api_issues", id="acme/app").is_error
    assert not agent.call("api_request", method="GET", path="/projects/acme%2Fapp/issues").is_error
    assert agent.call("api_issues", id="7/app").code == "forbidden"
    assert [seen.target for seen in api.calls] == ["/projects/acme%2Fapp/issues"] * 2


@pytest.mark.parametrize(
    ("tool", "arguments", "why"),
    [
        ("issues", {"id": "a/../b"}, "dot segment"),
        ("issues", {"id": "a//b"}, "empty part"),
        ("issues", {"id": "a%2Fb"}, "encoded twice"),
        ("issues", {"id": "a/milestones/1"}, "another operation"),
        ("get", {"id": "a/issues"}, "another operation"),
        ("planned", {"id": "a", "number": "1/2"}, "holds a slash"),
    ],
)
def test_an_allowed_slash_cannot_make_it_another_request(tool, arguments, why):
    with pytest.raises(BadRequest, match=why):
        request(imported(document(PROJECTS), encoded_slashes=["id"])[tool], **arguments)


def test_encoded_slashes_must_name_a_parameter():
    with pytest.raises(BadDocument, match="'project'"):
        imported(document(PROJECTS), encoded_slashes=["project"])


def test_each_item_of_a_list_in_a_path_is_a_resource():
    ids = {"name": "ids", "in": "path", "schema": {"type": "array", "items": TEXT}}
    tool = imported(document({"/a/{ids}": {"delete": operation("op", ids)}}))["op"]
    scope = Scope({"args": {"ids": ["1", "2"]}})
    assert scope.render(contract(tool)["resource"]) == ["/a/1", "/a/2"]
    with pytest.raises(BadRequest, match="dot segment"):
        request(tool, ids=["1", ".."])


def test_a_label_cannot_make_a_dot_segment():
    label = {"name": "v", "in": "path", "style": "label", "schema": TEXT}
    with pytest.raises(BadRequest, match="dot segment"):
        request(imported(document({"/a/{v}": {"delete": operation("op", label)}}))["op"], v=";x")


@pytest.mark.parametrize("key", ["sudo", "Sudo", "limit", "_method", "limit[0]"])
def test_an_exploded_object_cannot_set_another_parameter(key):
    free = {"name": "filter", "schema": {"type": "object"}}
    schemes = {"securitySchemes": {"Sudo": {"type": "apiKey", "in": "query", "name": "sudo"}}}
    source = document({"/a": {"get": operation("op", free, "limit")}}, components=schemes)
    with pytest.raises(BadRequest):
        request(imported(source)["op"], filter={key: "1"})


def test_bytes_are_given_in_base64():
    tool = imported(document({"/a": {"put": with_body({}, "application/zip")}}))["op"]
    sent = request(tool, body="UEsA/w==")
    assert (sent.body, sent.media_type) == (b"PK\0\xff", "application/zip")


def test_a_hidden_tool_keeps_its_named_schemas_without_their_words():
    schemas = {"A": fields(description=TEXT | {"description": "Words", "maxLength": 3})}
    paths = {"/a": {m: operation(m, body=fields(a=named("A"))) for m in ("put", "post")}}
    tools = imported(document(paths, components={"schemas": schemas}), operations=["put"])
    assert tools["put"]["inputSchema"]["$defs"] == schemas
    assert tools["post"]["inputSchema"]["$defs"] == {
        "A": fields(description=TEXT | {"maxLength": 3})
    }
    assert "limits" not in binding(tools["post"])


def imported_with_hash_seed(seed):
    program = (
        "import json, sys; from gateway.config.targets import Target; "
        "from gateway.connectors.http import definitions; "
        "target = Target(kind='http', url='https://a.test', openapi='a'); "
        "print(json.dumps(definitions.definitions(sys.stdin.buffer.read(), target)))"
    )
    done = subprocess.run(
        [sys.executable, "-c", f"import django; django.setup(); {program}"],
        input=json.dumps(COLLIDING),
        env=os.environ | {"PYTHONHASHSEED": str(seed)},
        capture_output=True,
        text=True,
        check=True,
    )
    return json.loads(done.stdout)


@pytest.mark.extended
def test_definitions_are_the_same_in_every_process():
    one, other = (imported_with_hash_seed(seed) for seed in (1, 2))
    assert one == other == list(imported(COLLIDING, url="https://a.test").values())
