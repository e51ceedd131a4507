"""GitHub's official description of its REST API, as the judge of requests and replies."""

import json
import re
from functools import cache

import jsonschema_rs

from tests.support import programs

_FILLERS = {"string": "x", "integer": 1, "number": 1, "boolean": False}
_FORMATS = {"uri": "https://github.example/x", "date-time": "2026-01-01T00:00:00Z"}
# Its `x-multi-segment` marks only some of the parameters that may hold a slash.
_SLASHES = ("path", "ref")


def load():
    folder = programs.require_node_package("@octokit/openapi") / "node_modules/@octokit/openapi"
    return _load(folder / "generated/api.github.com.json")


@cache
def _load(path):
    return Description(json.loads(path.read_bytes()))


class Description:
    def __init__(self, root):
        self.root, self._validators = root, {}
        self.operations = {
            operation["operationId"]: (method.upper(), path, operation)
            for path, item in root["paths"].items()
            for method, operation in item.items()
        }

    def follow(self, node):
        while "$ref" in node:
            found = self.root
            for key in node["$ref"].split("/")[1:]:
                found = found[key]
            node = found
        return node

    def parameters(self, name):
        return {p["name"]: p for p in map(self.follow, self.operations[name][2]["parameters"])}

    def body_schema(self, name):
        body = self.operations[name][2].get("requestBody")
        return body and self.follow(self.follow(body)["content"]["application/json"]["schema"])

    def route(self, names, method, path):
        """Which of these operations a request is, and its path parameters."""

        def group(match):
            last = match.end() == len(match.string) and match[1] in _SLASHES
            return f"(?P<{match[1]}>{'.+' if last else '[^/]+'})"

        for name in names:
            verb, template, _ = self.operations[name]
            pattern = re.sub(r"\{(\w+)\}", group, template.replace(".", r"\."))
            if verb == method and (match := re.fullmatch(pattern, path)):
                return name, match.groupdict()
        raise AssertionError(f"{method} {path} is not described")

    def checked_request(self, name, texts, body):
        """Its parameters, typed. Stricter than the description: a body has no other fields."""
        declared, typed = self.parameters(name), {}
        for key, text in texts.items():
            schema = self.follow(declared[key]["schema"])
            typed[key] = int(text) if schema.get("type") == "integer" else text
            self._validate((name, key), schema, typed[key])
        assert all(key in typed for key, p in declared.items() if p.get("required"))
        if (schema := self.body_schema(name)) is None:
            assert body is None
        else:
            self._validate((name, "body"), schema, body)
            assert set(body or ()) <= set(schema["properties"])
        return typed

    def checked_reply(self, name, status, body):
        """With whatever else the description requires filled in."""
        responses = self.operations[name][2]["responses"]
        if str(status) not in responses:
            # Any operation answers 404 for a repository that the token cannot see.
            assert status == 404, f"{name} never answers {status}"
            responses = {"404": {"$ref": "#/components/responses/not_found"}}
        content = self.follow(responses[str(status)]).get("content")
        if content is None:
            assert body is None
            return None
        schema = content["application/json"]["schema"]
        body = self._filled(schema, body)
        self._validate((name, status), schema, body)
        return body

    def _filled(self, node, value=...):
        schema = self.follow(node)
        if value is None or (value is ... and schema.get("nullable")):
            return None
        if choices := schema.get("oneOf") or schema.get("anyOf"):
            fitting = (c for c in map(self.follow, choices) if self._fits(c, value))
            return self._filled(next(fitting, choices[0]), value)
        if "allOf" in schema:
            parts = [*map(self.follow, schema["allOf"])]
            schema = {
                "properties": {
                    k: v for part in parts for k, v in part.get("properties", {}).items()
                },
                "required": [key for part in parts for key in part.get("required", ())],
            }
        if schema.get("type") == "array":
            return [] if value is ... else [self._filled(schema["items"], each) for each in value]
        if schema.get("type", "object") == "object":
            given, fields = {} if value is ... else value, schema.get("properties", {})
            # A field that GitHub does not have would be the stand-in's own invention.
            assert set(given) <= set(fields), set(given) - set(fields)
            names = {*schema.get("required", ()), *given}
            return {key: self._filled(fields.get(key, {}), given.get(key, ...)) for key in names}
        if value is not ...:
            return value
        filler = _FORMATS.get(schema.get("format"), _FILLERS[schema["type"]])
        return schema.get("enum", [filler])[0]

    @staticmethod
    def _fits(schema, value):
        return schema.get("type") == {dict: "object", list: "array", str: "string"}.get(type(value))

    def _validate(self, key, schema, value):
        if key not in self._validators:
            self._validators[key] = jsonschema_rs.Draft4Validator(
                self._plain(schema), validate_formats=False
            )
        self._validators[key].validate(value)

    def _plain(self, node):
        """OpenAPI 3.0's dialect as JSON Schema."""
        schema = dict(self.follow(node))
        for key in schema.keys() & {"items", "additionalProperties"}:
            if isinstance(schema[key], dict):
                schema[key] = self._plain(schema[key])
        for key in schema.keys() & {"oneOf", "anyOf", "allOf"}:
            schema[key] = [*map(self._plain, schema[key])]
        if "properties" in schema:
            schema["properties"] = {k: self._plain(v) for k, v in schema["properties"].items()}
        if not schema.get("required"):
            schema.pop("required", None)
        return {"anyOf": [{"type": "null"}, schema]} if schema.get("nullable") else schema
