"""What the gate accepts, a client that validates against the published schema can send."""

import copy
import json
import random
import re

import jsonschema
import pytest

from gateway.catalog.publishing import OUR_ARGUMENTS
from gateway.catalog.tools import Tool
from gateway.config.targets import Target
from gateway.policy.refusals import Refusal
from tests.audit.helpers import shared

ID = 1917043659912705297
OURS = {"counterseal_key": "k", "counterseal_reason": "Asked for."}
INTEGER, TEXT, LONG = (
    {"type": "integer"},
    {"type": "string"},
    {"type": "integer", "format": "int64"},
)
DRAFT_7 = "http://json-schema.org/draft-07/schema#"


def tool_of(schema, name="t", **contract):
    settings = {"kind": "mcp", "command": ["x"], "tools": {name: {"class": "write", **contract}}}
    return Tool("x", Target.model_validate(settings), {"name": name, "inputSchema": schema})


def client_accepts(tool, arguments):
    """By another library than the gate's."""
    schema = tool.published["inputSchema"]
    validator = jsonschema.validators.validator_for(schema)
    return validator(schema).is_valid(arguments)


def passes(checker, arguments):
    try:
        checker.check(arguments)
    except Refusal:
        return False
    return True


VALUES = {
    "a": [1, 7],
    "b": ["x", 1],
    "c[]": [1, "x"],
    "id": [1, ID],
    "o": [{}, {"a": 1}, {"id": ID}],
}


def composed(rng, depth, references):
    def some():
        return rng.sample(list(VALUES), rng.randint(1, 2))

    def inner():
        return composed(rng, depth - 1, references)

    def field(name):
        if name == "o":
            return rng.choice([{"$ref": each} for each in references] or [{}])
        return {"id": LONG, "a": INTEGER}.get(name) or rng.choice([TEXT, INTEGER, {}])

    keywords = {
        "required": lambda: some()[:1],
        "additionalProperties": lambda: rng.choice([False, False, INTEGER]),
        "unevaluatedProperties": lambda: False,
        "propertyNames": lambda: rng.choice([{"maxLength": 3}, {"enum": [*some(), "a", "c[]"]}]),
        "maxProperties": lambda: rng.randint(1, 3),
        "minProperties": lambda: rng.randint(1, 2),
        "patternProperties": lambda: {rng.choice(["^c", "]$", "_"]): INTEGER},
        "dependentRequired": lambda: {some()[0]: some()},
    }
    if references:
        keywords["$ref"] = lambda: rng.choice(references)
    if depth:
        for keyword in ("allOf", "anyOf", "oneOf"):
            keywords[keyword] = lambda: [inner(), inner()]
        keywords |= {"not": inner, "if": inner, "dependentSchemas": lambda: {some()[0]: inner()}}
    node = {key: keywords[key]() for key in rng.sample(list(keywords), rng.randint(0, 3))}
    if "if" in node:
        node |= {"then": inner(), "else": inner()}
    if rng.random() < 0.8:
        node["properties"] = {name: field(name) for name in rng.sample(list(VALUES), 3)}
    return node


def as_published(tool, arguments):
    def with_text(value):
        if isinstance(value, dict):
            return {key: with_text(each) for key, each in value.items()}
        return str(value) if value == ID else value

    def declared_long(place):
        return any(part.get("format") == "int64" for part in tool.asked_checker.about(place))

    renamed = {tool.argument_names.get(name, name): value for name, value in arguments.items()}
    yield renamed
    yield renamed | OURS
    yield renamed | {"counterseal_key": "k"}
    if declared_long(("id",)) and "id" in renamed:
        yield renamed | {"id": with_text(renamed["id"])} | OURS


@pytest.mark.parametrize("seed", range(4))
def test_however_a_schema_is_composed(seed):
    rng, checked = random.Random(seed), 0
    for _ in range(500):
        definitions = {"x": composed(rng, 0, []), "y": composed(rng, 1, ["#/$defs/x"])}
        schema = composed(rng, 2, ["#/$defs/x", "#/$defs/y"]) | {"$defs": definitions}
        schema = json.loads(json.dumps(schema | {"type": "object"}))
        contract = rng.choice([{}, {}, {"defaults": {"a": 1}}, {"inject": {"a": 1}}])
        pinned, tool = copy.deepcopy(schema), tool_of(schema, **contract)
        assert not tool.disabled
        for _ in range(30):
            names = rng.sample(list(VALUES), rng.randint(0, 3))
            asked = {name: rng.choice(VALUES[name]) for name in names}
            if "inject" in contract:
                asked.pop("a", None)
            if not passes(tool.sent_checker, {"a": 1, **asked} if contract else asked):
                continue
            checked += 1
            tool.asked_checker.check(asked)
            for sent in as_published(tool, asked):
                assert client_accepts(tool, sent), json.dumps([sent, contract, schema])
        assert OURS.keys() <= tool.published["inputSchema"]["properties"].keys()
        assert schema == pinned
    assert checked > 300


ARGUMENTS = {
    "type": "object",
    "properties": {"text": TEXT, "tenant": TEXT, "mode": TEXT},
    "required": ["text", "tenant", "mode"],
    "additionalProperties": False,
}


@pytest.mark.parametrize(
    "schema",
    [
        {"$ref": "#/$defs/A", "$defs": {"A": ARGUMENTS}},
        {"$schema": DRAFT_7, "$ref": "#/definitions/A", "definitions": {"A": ARGUMENTS}},
        {"$ref": "#/$defs/B/allOf/0", "$defs": {"B": {"allOf": [ARGUMENTS]}}},
        {"allOf": [ARGUMENTS]},
        {"oneOf": [ARGUMENTS, {"required": ["other"]}]},
        {"allOf": [ARGUMENTS | {"additionalProperties": True}], "maxProperties": 3},
    ],
)
def test_a_composed_schema_still_refuses_and_hides(schema):
    tool = tool_of(schema, defaults={"mode": "safe"}, inject={"tenant": "acme"})

    assert client_accepts(tool, {"text": "a", **OURS})
    assert not client_accepts(tool, {"text": 1, **OURS})
    assert not client_accepts(tool, OURS)
    assert "tenant" not in json.dumps(tool.published)
    assert "$ref" not in tool.published["inputSchema"]


def test_a_reference_into_a_changed_part_keeps_its_meaning():
    again = {"$ref": "#/properties/tenant"}
    schema = {"properties": {"tenant": TEXT, "from[]": INTEGER, "to": again, "self": {"$ref": "#"}}}
    tool = tool_of(schema, inject={"tenant": "acme"})

    assert not tool.disabled
    assert client_accepts(tool, {"to": "a", "from": 1, "self": {"from[]": 1, "tenant": "b"}})
    assert not client_accepts(tool, {"to": 1})


def test_references_that_double_at_each_level_are_not_copied_for_ever():
    levels = {f"n{n}": {"allOf": [{"$ref": f"#/$defs/n{n + 1}"}] * 2} for n in range(14)}
    tool = tool_of({"$ref": "#/$defs/n0", "$defs": levels | {"n14": ARGUMENTS}})
    assert len(json.dumps(tool.published)) < 1_000_000


@pytest.mark.parametrize(
    ("field", "contract"),
    [
        (LONG, {}),
        (INTEGER | {"maximum": 2**63 - 1}, {}),
        ({"anyOf": [LONG, {"type": "null"}]}, {}),
        ({"allOf": [INTEGER, {"format": "uint64"}]}, {}),
        ({"enum": [5, ID]}, {}),
        (INTEGER, {"long_integers": ["note"]}),
    ],
)
def test_a_64_bit_integer_may_be_text(field, contract):
    tool = tool_of({"properties": {"note": field, "count": INTEGER}}, **contract)

    assert client_accepts(tool, {"note": str(ID)}) and client_accepts(tool, {"note": 5})
    assert not client_accepts(tool, {"note": "five"})
    assert tool.published["inputSchema"]["properties"]["count"] == INTEGER


def test_a_required_id_of_no_stated_size_may_be_text():
    ids = dict.fromkeys(["id", "note_id", "noteId", "noteID", "NOTE_ID"], INTEGER)
    others = dict.fromkeys(["paid", "PAID", "idle", "limit"], INTEGER)
    others |= {"a_id": INTEGER | {"maximum": 9}, "b_id": INTEGER | {"format": "int32"}}
    others |= {"c_id": TEXT, "d_id": {"type": "number"}}
    fields = {**ids, **others, "ids": {"type": "array", "items": INTEGER}}
    tool = tool_of({"properties": {**fields, "optional_id": INTEGER}, "required": list(fields)})
    given = dict.fromkeys(others, 5) | dict.fromkeys([*ids, "c_id"], str(ID)) | {"ids": [str(ID)]}
    published = tool.published["inputSchema"]["properties"]

    assert client_accepts(tool, given) and not client_accepts(tool, given | {"id": "five"})
    assert (others | {"optional_id": INTEGER}).items() <= published.items()


def test_argument_names_are_portable_and_distinct():
    own = ["include[]", "include", "$.xgafv", "Sent<", "Sent>", "größe", "名", "前", "", "x" * 65]
    own += ["counterseal key", "a.b", "a-b"]
    tool = tool_of({"properties": dict.fromkeys(own, TEXT), "required": own})
    published = tool.published["inputSchema"]

    assert len(published["properties"]) == len(own) + len(OUR_ARGUMENTS)
    assert all(re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", name) for name in published["properties"])
    assert {"include", "xgafv", "Sent_lt", "Sent_gt", "a.b", "a-b"} < set(published["required"])


def example(schema, root, depth=0):
    """The least that a schema asks for, as far as that is easy to say."""
    if "$ref" in schema:
        return example(root["$defs"][schema["$ref"].rpartition("/")[2]], root, depth + 1)
    if listed := schema.get("enum") or ("const" in schema and [schema["const"]]):
        return listed[0]
    if "type" not in schema and (choices := schema.get("anyOf") or schema.get("oneOf")):
        return example(choices[0], root, depth + 1)
    kind = kinds[0] if isinstance(kinds := schema.get("type", "string"), list) else kinds
    if kind == "object":
        described = schema.get("properties", {})
        names = schema.get("required", ()) if depth else described
        return {name: example(described.get(name, {}), root, depth + 1) for name in names}
    if kind == "array":
        return [example(schema.get("items", {}), root, depth + 1)] * schema.get("minItems", 0)
    number = max(schema.get("minimum", 1), 1)
    text = "https://example.com/" if schema.get("format") == "uri" else "text"
    return {"integer": number, "number": number, "boolean": True, "null": None}.get(kind, text)


def test_real_definitions():
    files = sorted(shared("tool-definitions").glob("*.json"))
    definitions = [each for file in files for each in json.loads(file.read_text())["tools"]]
    checked = 0
    for definition in definitions:
        tool = tool_of(definition["inputSchema"], definition["name"])
        assert re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,47}", tool.published_name)
        arguments = example(definition["inputSchema"], definition["inputSchema"])
        if not tool.disabled and passes(tool.asked_checker, arguments):
            checked += 1
            assert client_accepts(tool, arguments | OURS), definition["name"]
    assert checked > 0.9 * len(definitions)


def test_a_long_chain_of_references_is_published():
    chain = {f"n{n}": {"$ref": f"#/$defs/n{n + 1}"} for n in range(400)}
    tool = tool_of(
        {"$ref": "#/$defs/n0", "$defs": chain | {"n400": ARGUMENTS}}, defaults={"mode": "a"}
    )
    assert not tool.disabled and client_accepts(tool, {"text": "a", "tenant": "b", **OURS})
