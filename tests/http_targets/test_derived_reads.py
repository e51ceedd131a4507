"""Derived contracts for updates by POST, selectors, soft deletes and kinds of patch."""

from urllib.parse import parse_qsl

import pytest

from gateway.config.expressions import Scope
from gateway.operations.execution import verifying
from gateway.packs import rest

from .described import TEXT, fields, named, operation
from .documents import contract, document, imported
from .steps import approved, payload
from .test_forms import DEEP, FORM

MERGE, STRATEGIC = "application/merge-patch+json", "application/strategic-merge-patch+json"
JSON_PATCH = "application/json-patch+json"
SCHEMAS = {
    "Customer": fields("id", "name", metadata={"type": "object"}),
    "Deleted": fields("id", deleted={"type": "boolean"}),
    "Note": fields("name"),
}
EITHER = {"anyOf": [named("Customer"), named("Deleted")]}
UPDATE = operation(
    "update", body=fields("name", metadata={"type": "object"}), kind=FORM, reply=named("Customer")
)
UPDATE["requestBody"]["content"][FORM]["encoding"] = {"metadata": DEEP}
CUSTOMERS = {
    "/customers/{id}": {
        "get": operation("get", reply=EITHER),
        "post": UPDATE,
        "delete": operation("delete"),
    }
}


@pytest.fixture(autouse=True)
def _few_reads(monkeypatch):
    monkeypatch.setattr(verifying, "READS_BEFORE_MISMATCH", 1)


def stores(api, state, on_write):
    def respond(seen):
        if seen.method != "GET":
            on_write(seen)
        return 200, state

    api.respond = respond


@pytest.mark.parametrize(("heeded", "status"), [(True, "verified"), (False, "mismatch")])
def test_an_update_by_post_is_previewed_and_read_back(gateway, api, heeded, status):
    customer = {"id": "1", "name": "Ann", "metadata": {"tier": "a", "other": "b"}}

    def update(seen):
        if heeded:
            customer["metadata"]["tier"] = dict(parse_qsl(seen.data.decode()))["metadata[tier]"]

    stores(api, customer, update)
    agent = api.install(gateway, CUSTOMERS, schemas=SCHEMAS)
    held = agent.call("api_update", id="1", body={"metadata": {"tier": "gold"}})

    assert payload(gateway, held).before == {
        "exists": True,
        "name": "Ann",
        "metadata": {"tier": "a"},
    }
    assert approved(gateway, held)["status"] == status


def test_a_post_of_what_its_get_does_not_show_is_unverified(gateway, api):
    api.respond = lambda seen: (200, {"name": "Ann"})
    paths = {"/a/{id}": {"get": operation("get"), "post": operation("op", body=fields("command"))}}
    held = api.install(gateway, paths).call("api_op", id="1", body={"command": "wave"})
    assert approved(gateway, held)["status"] == "unverified"


@pytest.mark.parametrize(
    ("path", "post"),
    [
        ("/customers", operation("op", body=fields("name"), reply=named("Customer"))),
        ("/customers/{id}", operation("op", body=fields("name"), reply=named("Note"))),
        ("/customers/{id}", operation("op", body=fields("name"), status="201")),
        ("/customers/{id}", operation("op", body=fields("command"))),
        ("/customers/{id}", operation("op")),
        ("/search", operation("op", body=fields("id"), reply=named("Customer"))),
    ],
)
def test_a_post_that_adds_or_acts_is_not_taken_for_an_update(path, post):
    paths = {
        p: {"get": operation(p, "id", reply=EITHER)}
        for p in ("/customers", "/customers/{id}", "/search")
    }
    paths[path]["post"] = post
    assert "observe" not in contract(
        imported(document(paths, components={"schemas": SCHEMAS}))["op"]
    )


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [
        ({}, {"deleted": True}, "verified"),
        ({"deleted_at": None}, {"deleted_at": "2020-01-01T00:00:00Z"}, "verified"),
        ({"deleted": False}, {}, "mismatch"),
        # Deleting what is in the bin already must remove it.
        ({"deleted_at": "2020-01-01T00:00:00Z"}, {}, "mismatch"),
    ],
)
def test_a_soft_delete_is_verified_only_by_a_new_mark(gateway, api, before, after, status):
    customer = {"id": "1", "name": "Ann"} | before
    stores(api, customer, lambda seen: customer.update(after))
    held = api.install(gateway, CUSTOMERS, schemas=SCHEMAS).call("api_delete", id="1")
    assert approved(gateway, held)["status"] == status


@pytest.mark.parametrize(
    ("shown", "gone"),
    [
        ({"isDeleted": True}, True),
        ({"data": {"status": "DELETED"}}, True),
        ({"deletedAt": 1_600_000_000_000}, True),
        ({"deleted": "false"}, False),
        ({"deleted": 3}, False),
        ({"deleted_at": "0001-01-01T00:00:00Z"}, False),
        ({"deleted_at": "2999-01-01T00:00:00Z"}, False),
        ({"deleted_at": 0}, False),
        ({"deletionTimestamp": "2020-01-01T00:00:00Z"}, False),
        ({"status": "deleting"}, False),
        ({"owner": {"deleted": True}}, False),
    ],
)
def test_only_a_mark_on_the_object_that_says_it_is_done_counts(shown, gone):
    result = {"json": shown, "text": "", "status": 200}
    assert rest.rest_remains(result, {"exists": True}, [])["exists"] is not gone


@pytest.mark.parametrize(("for_good", "status"), [(False, "verified"), (True, "mismatch")])
def test_a_mark_does_not_verify_a_delete_that_was_to_be_for_good(gateway, api, for_good, status):
    customer = {"id": "1", "name": "Ann"}
    stores(api, customer, lambda seen: customer.update(deleted=True))
    delete = operation("delete", {"name": "permanent", "schema": {"type": "boolean"}})
    agent = api.install(gateway, {"/a/{id}": {"get": operation("get"), "delete": delete}})
    held = agent.call("api_delete", id="1", permanent=for_good)
    assert approved(gateway, held)["status"] == status


@pytest.mark.parametrize("accepted", [(202, None), (202, {"id": "7"}, {"location": "/jobs/7"})])
def test_a_202_that_does_not_name_what_it_makes_is_not_waited_for(gateway, api, accepted):
    api.respond = lambda seen: (200, {"id": "7", "name": "a"}) if seen.method == "GET" else accepted
    paths = {
        "/servers": {"post": operation("add", body=fields("name"), status="202")},
        "/servers/{id}": {"get": operation("get", reply=fields("id", "name"))},
    }
    held = api.install(gateway, paths).call("api_add", body={"name": "a"})
    assert approved(gateway, held)["status"] == "unverified"


def files(*selectors):
    return {
        "/files": {"post": operation("add", body=fields("name", "text", "branch"), status="201")},
        "/files/{name}": {
            "get": operation("get", *selectors, reply=fields("name", "text")),
            "put": operation("put", body=fields("text", "branch")),
            "patch": operation("patch", "branch", body=fields("text")),
            "delete": operation("delete", body=fields("branch", "message")),
        },
    }


def branches(api, *, heeded):
    """The default branch looks as each of the writes below would leave `dev`."""
    kept = {"main": {"a": "new", "c": "new"}, "dev": {"a": "old", "b": "old"}}

    def respond(seen):
        body = seen.json or {}
        branch = kept[(seen.query | body).get("branch") or seen.query.get("ref", "main")]
        name = body.get("name") or seen.path.rpartition("/")[2]
        if seen.method == "GET":
            return (200, {"name": name, "text": branch[name]}) if name in branch else (404, {})
        if heeded and seen.method == "DELETE":
            del branch[name]
        elif heeded:
            branch[name] = body["text"]
        return 200, {"name": name}

    api.respond = respond


ON_A_BRANCH = [
    ("put", {"name": "a", "body": {"text": "new", "branch": "dev"}}),
    ("patch", {"name": "a", "branch": "dev", "body": {"text": "new"}}),
    ("delete", {"name": "b", "body": {"branch": "dev"}}),
    ("add", {"body": {"name": "c", "text": "new", "branch": "dev"}}),
]


@pytest.mark.parametrize(("heeded", "status"), [(True, "verified"), (False, "mismatch")])
@pytest.mark.parametrize(("tool", "arguments"), ON_A_BRANCH)
def test_the_read_is_of_the_branch_that_was_written(gateway, api, tool, arguments, heeded, status):
    branches(api, heeded=heeded)
    held = api.install(gateway, files("ref")).call(f"api_{tool}", **arguments)
    assert approved(gateway, held)["status"] == status
    assert {seen.query["ref"] for seen in api.calls if seen.method == "GET"} == {"dev"}


@pytest.mark.parametrize(("tool", "arguments"), ON_A_BRANCH)
def test_a_read_that_cannot_be_given_the_branch_verifies_nothing(gateway, api, tool, arguments):
    branches(api, heeded=False)
    held = api.install(gateway, files()).call(f"api_{tool}", **arguments)
    assert approved(gateway, held)["status"] == "unverified"


def test_a_delete_with_arguments_is_not_verified_by_what_was_missing_before(gateway, api):
    api.respond = lambda seen: (404 if seen.method == "GET" else 200, {})
    paths = {"/a/{id}": {"get": operation("get"), "delete": operation("delete", "shard")}}
    held = api.install(gateway, paths).call("api_delete", id="1", shard="2")
    assert approved(gateway, held)["status"] == "unverified"


def test_a_field_that_is_no_selector_never_reaches_the_reads_address():
    item = {"get": operation("get", "password", "fields")}
    item["patch"] = operation("op", "fields", body=fields("password"))
    observe = contract(imported(document({"/a/{id}": item}))["op"])["observe"]
    scope = Scope({"args": {"id": "1", "fields": "id", "body": {"password": "x"}}})
    assert scope.render(observe["args"]) == {"id": "1"}


PATCH = operation("patch")
PATCH["requestBody"] = {
    "content": {kind: {"schema": {"type": "object"}} for kind in (JSON_PATCH, MERGE, STRATEGIC)}
}
REPLACE = [{"op": "replace", "path": "/size", "value": "2"}]


@pytest.fixture
def patching(gateway, api):
    thing = {"size": "1", "parts": ["a"]}
    stores(api, thing, lambda seen: thing.update(size="2"))
    reply = fields("size", parts={"type": "array", "items": TEXT})
    return api.install(gateway, {"/a": {"get": operation("get", reply=reply), "patch": PATCH}})


@pytest.mark.parametrize(
    ("kind", "body", "status"),
    [
        (None, {"size": "2"}, "verified"),
        (STRATEGIC, {"size": "2"}, "verified"),
        (STRATEGIC, {"parts": ["a"]}, "unverified"),
        (JSON_PATCH, REPLACE, "unverified"),
    ],
)
def test_a_patch_is_sent_as_the_kind_that_was_chosen(gateway, api, patching, kind, body, status):
    held = patching.call("api_patch", body=body, **({"media_type": kind} if kind else {}))
    assert approved(gateway, held)["status"] == status
    assert [(s.headers["content-type"], s.json) for s in api.writes] == [(kind or MERGE, body)]


def test_a_body_must_be_of_the_kind_that_was_chosen(patching):
    for arguments in (
        {"body": REPLACE},
        {"body": {"size": "2"}, "media_type": JSON_PATCH},
        {"body": {"size": "2"}, "media_type": "text/html"},
    ):
        assert patching.call("api_patch", **arguments).code == "invalid_arguments"


def test_the_admin_can_fix_the_kind_of_patch(gateway, api):
    api.respond = lambda seen: (200, {})
    tools = {"patch": {"inject": {"media_type": STRATEGIC}}}
    agent = api.install(gateway, {"/a": {"patch": PATCH}}, tools=tools)

    assert agent.call("api_patch", body=REPLACE, media_type=JSON_PATCH).code == "invalid_arguments"
    assert agent.call("api_patch", body=REPLACE).code == "invalid_arguments"
    approved(gateway, agent.call("api_patch", body={"size": "2"}))
    assert [seen.headers["content-type"] for seen in api.writes] == [STRATEGIC]
