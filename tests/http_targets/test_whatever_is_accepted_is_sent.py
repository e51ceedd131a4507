"""The rule: what a published schema accepts is sent, and reads back as what was given.

Values are made from the document's schema. One that the tool refuses must be named at review.
The readers below are written from the table "Style Examples" of OpenAPI 3.1.1.
"""

import json
import re
from urllib.parse import parse_qsl, unquote

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from gateway.catalog.schemas import Checker
from gateway.connectors.http.paths import BadRequest
from gateway.policy.refusals import Refusal

from .documents import binding, document, imported, request
from .test_forms import FORM, MULTIPART, parts

TEXT, WHOLE = {"type": "string"}, {"type": "integer"}
PAIR = {"type": "object", "properties": {"R": TEXT, "G": WHOLE}}
SCHEMAS = {
    "text": TEXT,
    "number": {"type": "number", "nullable": True},
    "flag": {"type": "boolean"},
    "texts": {"type": "array", "items": TEXT},
    "numbers": {"type": "array", "items": {"type": "number", "nullable": True}},
    "pair": PAIR,
    "named pair": {"$ref": "#/components/schemas/Pair"},
    "map": {"type": "object", "additionalProperties": TEXT},
    "free object": {"type": "object"},
    "pairs": {"type": "array", "items": PAIR},
    "tree": {"type": "object", "properties": {"R": TEXT, "G": {"type": "array", "items": PAIR}}},
    "text or texts": {"anyOf": [TEXT, {"type": "array", "items": TEXT}]},
    "anything": {},
}
AS_JSON = {"content": "json"}
IN_PAIRS = [
    {"style": "form", "explode": True},
    {"style": "form", "explode": False},
    {"style": "spaceDelimited", "explode": False},
    {"style": "pipeDelimited", "explode": False},
    {"style": "deepObject", "explode": True},
    AS_JSON,
]
IN_PATHS = [
    {"style": s, "explode": e} for s in ("simple", "label", "matrix") for e in (False, True)
]
CASES = [
    *(("query", style) for style in IN_PAIRS),
    *(("path", style) for style in IN_PATHS),
    *((kind, style) for kind in (FORM, MULTIPART) for style in [*IN_PAIRS, {}]),
    ("application/json", AS_JSON),
]
SEPARATORS = {"form": ",", "spaceDelimited": " ", "pipeDelimited": "|"}
# The manual's table of what no path may hold, whatever its schema says.
UNSAFE = "dot segment|slash|is empty|control character|encoded twice|semicolon"

WORDS = st.text("ab1é", min_size=1, max_size=3) | st.text('ab,|.;=&[] %+/"\r\n#é', max_size=4)
SCALARS = WORDS | st.integers(-9, 9) | st.booleans() | st.just(1.5)
ANY = st.recursive(
    SCALARS | st.none(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=4,
)


def values(schema):
    schema = PAIR if "$ref" in schema else schema
    if "anyOf" in schema:
        return st.one_of(*map(values, schema["anyOf"]))
    if "properties" in schema:
        fields = {name: values(each) for name, each in schema["properties"].items()}
        return st.fixed_dictionaries({}, optional=fields)
    found = {
        "string": lambda: WORDS,
        "integer": lambda: st.integers(-9, 9),
        "number": lambda: st.sampled_from([0, -3, 1.5, 2.25]),
        "boolean": st.booleans,
        "array": lambda: st.lists(values(schema["items"]), max_size=3),
        "object": lambda: st.dictionaries(
            WORDS, values(schema.get("additionalProperties", {})), max_size=2
        ),
        None: lambda: ANY,
    }[schema.get("type")]()
    return found | st.none() if schema.get("nullable") else found


def tool_for(place, style, schema):
    operation, path = {"operationId": "op"}, "/a/{v}" if place == "path" else "/a"
    if place in ("query", "path"):
        how = {"content": {"application/json": {"schema": schema}}}
        how = how if style is AS_JSON else style | {"schema": schema}
        operation["parameters"] = [{"name": "v", "in": place} | how]
    else:
        encoding = {"contentType": "application/json"} if style is AS_JSON else style
        media = {"schema": {"type": "object", "properties": {"v": schema}}}
        operation["requestBody"] = {"content": {place: media | {"encoding": {"v": encoding}}}}
    source = document({path: {"post": operation}}, "3.0.3", components={"schemas": {"Pair": PAIR}})
    return imported(source)["op"]


def as_texts(value):
    """What is left of a value where there are only texts, and nothing stands for null or empty."""
    if isinstance(value, dict):
        return {
            k: text for k, item in value.items() if (text := as_texts(item)) is not None
        } or None
    if isinstance(value, list):
        return [text for item in value if (text := as_texts(item)) is not None] or None
    return value if value is None or isinstance(value, str) else json.dumps(value)


def as_brackets(value):
    """The same, with a list as an object whose keys are its positions."""
    if isinstance(value, list):
        value = {str(index): item for index, item in enumerate(value)}
    if isinstance(value, dict):
        return {k: x for k, item in value.items() if (x := as_brackets(item)) is not None} or None
    return as_texts(value)


def split(text, separator, like, *, equals=False):
    if not isinstance(like, dict | list):
        return text
    items = text.split(separator)
    if isinstance(like, list):
        return items
    if equals:
        return dict(item.split("=", 1) for item in items)
    return dict(zip(items[::2], items[1::2], strict=True))


def from_path(segment, style, like):
    name, explode = style["style"], style["explode"]
    if name == "simple":
        return split(unquote(segment), ",", like, equals=explode)
    if name == "label":
        assert segment[0] == "."
        return split(unquote(segment[1:]), "." if explode else ",", like, equals=explode)
    first, *rest = segment.split(";")
    assert first == ""
    pairs = [tuple(map(unquote, each.split("=", 1))) for each in rest]
    return from_pairs(pairs, {"style": "form", "explode": explode}, like)


def from_pairs(pairs, style, like):
    if not pairs:
        return None
    if style.get("style") == "deepObject":
        root = {}
        for name, text in pairs:
            assert re.fullmatch(r"v(\[[^\[\]]+\])*", name)
            *parents, last = re.findall(r"[^\[\]]+", name)
            holder = root
            for parent in parents:
                holder = holder.setdefault(parent, {})
            assert holder.setdefault(last, text) is text
        return root["v"]
    if style.get("explode") and isinstance(like, dict):
        found = {key: [text for name, text in pairs if name == key] for key, _ in pairs}
        return {
            k: texts if isinstance(like[k], list) else "".join(texts) for k, texts in found.items()
        }
    assert {name for name, _ in pairs} == {"v"}
    texts = [text for _, text in pairs]
    if style.get("explode", True) and style is not AS_JSON and isinstance(like, list):
        return texts
    (text,) = texts
    if style is AS_JSON:
        return json.loads(text)
    return split(text, SEPARATORS[style["style"]], like) if style else text


def received(sent, place, style, like):
    if place == "path":
        return from_path(sent.target.removeprefix("/a/"), style, like)
    if place == "application/json":
        return json.loads(sent.body)["v"]
    if place == MULTIPART:
        pairs = [
            (part["content-disposition"].params["name"], part.get_payload(decode=True).decode())
            for part in parts(sent.media_type, sent.body)
        ]
    else:
        text = sent.target.partition("?")[2] if place == "query" else sent.body.decode()
        pairs = parse_qsl(text, keep_blank_values=True, strict_parsing=True)
    return from_pairs(pairs, style, like)


def expected(value, style):
    if style is AS_JSON:
        return value
    if style:
        return as_brackets(value) if style["style"] == "deepObject" else as_texts(value)

    def one(item):
        compact = json.dumps(item, ensure_ascii=False, separators=(",", ":"))
        return compact if isinstance(item, dict | list) else as_texts(item)

    if isinstance(value, list):
        return [one(item) for item in value if item is not None] or None
    return one(value)


def accepts(checker, arguments):
    try:
        checker.check(arguments)
    except Refusal:
        return False
    return True


@pytest.mark.parametrize(("place", "style"), CASES, ids=str)
def test_a_value_arrives_as_it_was_given_or_the_review_said_that_it_would_not(place, style):
    tools = {name: tool_for(place, style, schema) for name, schema in SCHEMAS.items()}
    checkers = {name: Checker(tool["inputSchema"]) for name, tool in tools.items()}
    pairs = [st.tuples(st.just(name), values(schema)) for name, schema in SCHEMAS.items()]
    arrived = set()

    @seed(18)
    @settings(max_examples=200, database=None)
    @given(st.one_of(pairs))
    def check(pair):
        name, value = pair
        tool, limits = tools[name], binding(tools[name]).get("limits")
        arguments = {"v": value} if place in ("query", "path") else {"body": {"v": value}}
        if "unsupported" in binding(tool) or not accepts(checkers[name], arguments):
            assert limits or as_texts(value) is None
            return
        try:
            sent = request(tool, **arguments)
        except BadRequest as error:
            assert place == "path" and re.search(UNSAFE, str(error)), error
            return
        assert received(sent, place, style, value) == expected(value, style)
        arrived.add(name)

    check()
    assert arrived >= {"text", "texts", "pair"}


@pytest.mark.parametrize("place", ["query", "formData"])
@pytest.mark.parametrize(
    ("written", "texts"),
    [
        (None, ["a,b"]),
        ("csv", ["a,b"]),
        ("ssv", ["a b"]),
        ("tsv", ["a\tb"]),
        ("pipes", ["a|b"]),
        ("multi", ["a", "b"]),
    ],
)
def test_a_list_is_sent_in_swaggers_collection_format(place, written, texts):
    parameter = {"name": "v", "in": place, "type": "array", "items": TEXT}
    parameter |= {"collectionFormat": written} if written else {}
    operation = {"operationId": "op", "parameters": [parameter]}
    tool = imported(document({"/a": {"post": operation}}, "2.0"))["op"]

    sent = (
        request(tool, v=["a", "b"]) if place == "query" else request(tool, body={"v": ["a", "b"]})
    )

    pairs = parse_qsl(sent.body.decode() if sent.body else sent.target.partition("?")[2])
    assert pairs == [("v", text) for text in texts]
