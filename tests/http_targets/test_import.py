import codecs
import copy
import json

import jsonschema_rs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from gateway.config import safeyaml
from gateway.config.contracts import Contract
from gateway.config.expressions import Scope
from gateway.config.targets import Target
from gateway.connectors.http.document import MAX_BYTES, BadDocument
from gateway.connectors.http.paths import BadRequest

from .documents import binding, contract, document, imported, request, with_body
from .shop import DOCUMENT

SHOP = DOCUMENT.read_bytes()
SWAGGER = document(
    {
        "/pets/{id}": {
            "parameters": [{"$ref": "#/parameters/id"}],
            "get": {
                "operationId": "getPet",
                "parameters": [
                    {"name": "fields", "in": "query", "type": "array", "items": {"type": "string"}},
                    {"name": "sudo", "in": "query", "type": "string"},
                    {"name": "X-Trace", "in": "header", "type": "string"},
                ],
            },
            "put": {
                "operationId": "putPet",
                "parameters": [
                    {"name": "pet", "in": "body", "schema": {"$ref": "#/definitions/Pet"}}
                ],
            },
            "post": {
                "operationId": "namePet",
                "parameters": [{"name": "name", "in": "formData", "type": "string"}],
            },
            "patch": {
                "operationId": "uploadPhoto",
                "parameters": [{"name": "photo", "in": "formData", "type": "file"}],
            },
        }
    },
    "2.0",
    basePath="/api",
    parameters={"id": {"name": "id", "in": "path", "required": True, "type": "integer"}},
    securityDefinitions={"Sudo": {"type": "apiKey", "in": "query", "name": "sudo"}},
    definitions={
        "Pet": {
            "type": "object",
            "properties": {"age": {"type": "integer"}, "mother": {"$ref": "#/definitions/Pet"}},
        }
    },
)


def accepts(tool, **arguments):
    return jsonschema_rs.validator_for(tool["inputSchema"], offline=True).is_valid(arguments)


def test_classes_are_suggested_by_method():
    classes = {name: contract(tool)["class"] for name, tool in imported(SHOP).items()}
    assert classes == {
        **dict.fromkeys(["listItems", "getItem"], "read"),
        **dict.fromkeys(["createItem", "searchItems", "editItem", "replaceItem"], "write"),
        "publishItem": "write",
        **dict.fromkeys(["deleteItem", "deleteAll"], "destructive"),
    }


def test_swagger_parameters_bodies_and_forms_become_requests():
    tools = imported(SWAGGER)
    assert (
        request(tools["getPet"], id=7, fields=["a b", "c"]).target == "/api/pets/7?fields=a%20b%2Cc"
    )
    assert request(tools["putPet"], id=7.0, body={"age": 3}).body == b'{"age":3}'
    form = request(tools["namePet"], id=7, body={"name": "R&x"})
    assert (form.body, form.media_type) == (b"name=R%26x", "application/x-www-form-urlencoded")


def test_an_agent_is_offered_no_header_and_no_credential_parameter():
    assert set(imported(SWAGGER)["getPet"]["inputSchema"]["properties"]) == {"id", "fields"}


def test_a_body_that_cannot_be_made_stays_known_but_is_neither_exposed_nor_sent():
    tool = imported(document({"/a": {"post": with_body({}, "multipart/related")}}))["op"]
    assert contract(tool)["expose"] is False
    with pytest.raises(BadRequest, match="multipart/related"):
        request(tool)


def test_a_cyclic_schema_is_enforced_at_every_depth():
    tool = imported(SWAGGER)["putPet"]
    assert accepts(tool, id=1, body={"mother": {"mother": {"age": 9}}})
    assert not accepts(tool, id=1, body={"mother": {"mother": {"age": "nine"}}})


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"type": "string", "nullable": True}, None, 1),
        ({"type": "string", "enum": ["a"], "nullable": True}, None, "b"),
        ({"type": ["integer", "null"]}, None, "a"),
        ({"minimum": 1, "exclusiveMinimum": True}, 2, 1),
        ({"exclusiveMinimum": 1}, 2, 1),
        ({"type": "integer", "maximum": 2**63 - 1}, 5, "5"),
        ({"type": "String", "maxLength": "2"}, "ab", "abc"),
        ({"const": "a"}, "a", "b"),
        ({"prefixItems": [{"type": "string"}]}, ["a"], [1]),
        ({"required": ["id", "n"], "properties": {"id": {"readOnly": True}}}, {"n": 1}, {"id": 1}),
        ({"properties": {"nullable": {"type": "string"}, "$ref": {}}}, {}, {"nullable": 1}),
    ],
)
def test_each_dialect_means_the_same_as_json_schema(schema, good, bad):
    tool = imported(document({"/a": {"post": with_body(schema)}}))["op"]
    assert accepts(tool, body=good)
    assert not accepts(tool, body=bad)


@pytest.mark.parametrize(
    ("url", "base"),
    [
        ("https://api.example", "/v1"),
        ("https://api.example/v1/", "/v1"),
        ("https://api.example/proxy/v2", "/proxy/v2"),
    ],
)
def test_the_documents_base_path_is_used_unless_the_url_has_another(url, base):
    assert request(imported(SHOP, url=url)["listItems"]).target == f"{base}/items"


def test_operations_that_are_not_picked_stay_known_but_hidden():
    tools = imported(SHOP, operations=["get*", "editItem"])
    assert {name for name, tool in tools.items() if contract(tool)["expose"]} == {
        "getItem",
        "editItem",
    }
    assert "deleteItem" in tools
    with pytest.raises(BadDocument, match="'editItme'"):
        imported(SHOP, operations=["editItme"])


def test_path_slashes_must_name_a_parameter():
    with pytest.raises(BadDocument, match="'branch'"):
        imported(SHOP, path_slashes=["branch"])


def test_schemas_that_name_each_other_as_parent_and_child_are_enforced():
    cat = {"allOf": [{"$ref": "#/s/pet"}, {"properties": {"lives": {"type": "integer"}}}]}
    tool = imported(referring_to("#/s/pet", pet={"oneOf": [{"$ref": "#/s/cat"}]}, cat=cat))["op"]
    assert accepts(tool, body={"lives": 9})
    assert not accepts(tool, body={"lives": "nine"})


def test_operations_without_a_usable_id_get_a_name():
    paths = {"/a/{id}": {"get": {}, "put": {"operationId": "things/replace one"}}}
    assert set(imported(document(paths))) == {"get_a_by_id", "things_replace_one"}


def test_a_query_parameter_cannot_take_the_name_of_a_path_parameter_or_the_body():
    parameters = [{"name": name, "in": "query", "schema": {}} for name in ("id", "body")]
    tool = imported(document({"/a/{id}": {"get": {"operationId": "op", "parameters": parameters}}}))
    sent = request(tool["op"], id="1", query_id="2", query_body="3")
    assert sent.target == "/a/1?body=3&id=2"


def test_a_documents_text_never_becomes_an_expression():
    name = '"] + operator.name + args["'
    operation = {"operationId": "op", "summary": "${{ operator.name }}"}
    tool = imported(document({f"/a/{{{name}}}": {"delete": operation}}))["op"]
    (argument,) = tool["inputSchema"]["properties"]
    scope = Scope({"args": {argument: "1"}, "operator": {"name": "secret"}})
    assert scope.render(contract(tool)["summary"]) == "op: /a/1"


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + SHOP,
        SHOP.replace(b"\n", b"\r\n"),
        SHOP.decode().encode("utf-16"),
        json.dumps(safeyaml.load(SHOP.decode()), indent="\t").encode("utf-16"),
    ],
    ids=["bom", "crlf", "utf-16", "json"],
)
def test_a_document_reads_the_same_however_it_was_saved(saved):
    assert imported(saved) == imported(SHOP)


def referring_to(reference, **schemas):
    return document({"/a": {"post": with_body({"$ref": reference})}}, s=schemas)


def doubling(levels):
    schemas = {f"n{i}": {"allOf": [{"$ref": f"#/s/n{i + 1}"}] * 2} for i in range(levels)}
    paths = {"/a": {"put": with_body({"$ref": "#/s/n0"}), "get": {}}}
    return document(paths, s=schemas | {f"n{levels}": {}})


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (b"", "not OpenAPI"),
        (b"<html>Sign in</html>", "not OpenAPI"),
        (b'{"openapi": "3.0.0",', "line 1"),
        (b'{"openapi": "3.0.0", "paths": {}, "paths": {}}', "'paths' appears twice"),
        (b'{"a":' * 100_000, "nested too deeply"),
        (b"openapi: 3.0.0\ninfo: caf\xe9", "line 2.*UTF-8"),
        (b" " * (MAX_BYTES + 1), "larger than 16 MiB"),
        (document({}, "4.0.0"), "version 4.0.0"),
        (document({}), "no operations"),
        (document({"/a": {"get": {"summary": "\0"}}}), "NUL"),
        (document({"/a/../b": {"get": {}}}), "GET /a/../b.*dot segment"),
        (document({"/a/{b": {"get": {}}}), "brace"),
        (document({"/a": {"get": {}}}, servers=[{"url": "/v1/../admin"}]), "base path"),
        (referring_to("https://schemas.example/a.json"), "not local"),
        (referring_to("other.yaml#/a"), "not local"),
        (referring_to("#/s/missing"), "leads nowhere"),
        (referring_to("#/s/a", a={"$ref": "#/s/b"}, b={"$ref": "#/s/a"}), "only to other"),
        (document({"/a": {"get": {"parameters": [{"name": "n", "in": "Query"}]}}}), "'Query'"),
        (document({"/a": {"post": with_body({"maximum": "n/a"})}}), "maximum is 'n/a'"),
        (doubling(30), "over 200 others"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_document_that_cannot_be_used_is_refused_with_its_cause(bad, cause):
    with pytest.raises(BadDocument, match=cause):
        imported(bad)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({}, "needs openapi, or raw"),
        ({"raw": True, "operations": ["a"]}, "no meaning without openapi"),
        ({"raw": True, "encoded_slashes": ["a"]}, "no meaning without openapi"),
        ({"raw": True, "url": "https://api.example/?key=1"}, "no query"),
        ({"raw": True, "headers": {"Authorization": "x"}}, "credentials go under auth"),
        ({"raw": True, "headers": {"X-Team": "a\r\nHost: b"}}, "pattern"),
        ({"kind": "mcp", "url": None, "command": ["x"], "headers": {"X-Team": "a"}}, "no meaning"),
        ({"kind": "mcp", "pack": "gitea"}, "not for a target of kind mcp"),
    ],
)
def test_settings_that_would_do_nothing_or_harm_are_refused(keys, cause):
    with pytest.raises(ValidationError, match=cause):
        Target(**{"kind": "http", "url": "https://api.example"} | keys)


KEYS = st.sampled_from(
    [
        *("$ref", "type", "items", "properties", "required", "allOf", "oneOf", "enum", "nullable"),
        *("maximum", "minItems", "multipleOf", "default", "pattern"),
        *("schema", "name", "in", "content", "parameters", "style", "explode", "url", "/x/{y}"),
        *("get", "operationId", "requestBody", "responses", "200", "application/json"),
    ]
)
WORDS = st.sampled_from(
    [
        *("#/", "#/paths", "#/definitions/Pet", "#/components/schemas/Size", "path", "query"),
        *("body", "formData", "array", "object", "deepObject", "id"),
        *("{", "}}", "${{", "//", "http://[", "..", "%"),
    ]
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS | WORDS, inner, max_size=3),
    max_leaves=6,
)
SOUND = [safeyaml.load(SHOP.decode()), SWAGGER]


def places(node):
    if isinstance(node, dict | list):
        for key in list(node) if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from places(node[key])


@st.composite
def damaged(draw):
    root = copy.deepcopy(draw(st.sampled_from(SOUND)))
    for _ in range(draw(st.integers(1, 3))):
        every = list(places(root))
        holder, key = every[draw(st.integers(0, len(every) - 1))]
        if isinstance(holder, dict) and draw(st.booleans()):
            key = draw(KEYS)
        holder[key] = draw(JSON)
    return root


@settings(max_examples=200)
@given(damaged() | st.binary(max_size=30))
def test_any_damaged_document_gives_sound_tools_or_a_clear_refusal(source):
    try:
        tools = imported(source, raw=True)
    except BadDocument:
        return
    json.dumps(tools, allow_nan=False)
    for tool in tools.values():
        assert jsonschema_rs.meta.is_valid(tool["inputSchema"])
        Contract.model_validate(contract(tool))
        assert binding(tool)["base"][:1] in ("", "/")
