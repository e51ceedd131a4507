"""A contract for an operation, from the conventions of REST alone.

The expressions call the functions in `gateway.packs.rest`. This is importer 1's, and must
keep giving what it gave; `importing/contracts.py` extends it.
"""

import re
from collections import defaultdict
from collections.abc import Collection
from typing import Any

from approvals.types import Json
from gateway.config.cel_text import embed, literal, member
from gateway.packs.rest import changes_by_itself

from .document import mapping
from .operations import Operation
from .schemas import Schemas, types

BODY = "args.?body.orValue(null)"
GONE = "result.status in [404, 410]"
CLASSES = {"GET": "read", "HEAD": "read", "DELETE": "destructive"}


class Deriver:
    def __init__(
        self, operations: list[Operation], schemas: Schemas, volatile: Collection[str]
    ) -> None:
        self.schemas, self.volatile = schemas, set(volatile)
        self.readers = {
            operation.template.shape: operation
            for operation in operations
            if operation.method == "GET" and not operation.unsupported
        }
        self.item_readers = {
            shape: reader for shape, reader in self.readers.items() if self._reads_an_item(reader)
        }
        self.readers_by_kind: dict[object, list[Operation]] = defaultdict(list)
        for shape, reader in self.item_readers.items():
            for kind in (str(mapping(reader.reply).get("$ref")), shape[-2:-1]):
                self.readers_by_kind[kind].append(reader)

    def contract(self, operation: Operation) -> Json:
        path = resource(operation)
        contract: Json = {"class": CLASSES.get(operation.method, "write"), "resource": path}
        if contract["class"] == "read":
            return contract
        contract["summary"] = f"{headline(operation)}: {path}"
        if operation.method == "POST":
            return contract | self._creation(operation)
        reader = self.readers.get(operation.template.shape)
        arguments = reader and _reader_arguments(operation, reader)
        if reader is None or arguments is None or operation.method == "OPTIONS":
            return contract
        derive = self._removal if operation.method == "DELETE" else self._change
        observe, expect = derive(operation, reader)
        observe = {"tool": reader.name, "args": arguments, "absent": GONE} | observe
        return contract | {"observe": observe, "expect": expect}

    def _change(self, operation: Operation, reader: Operation) -> tuple[Json, Json | str]:
        sent = self._properties(operation.body and operation.body.schema)
        skip, also = set(self.volatile), set[str]()
        if operation.method == "PUT":
            # It replaces what it leaves out too, and often carries back all that a GET gave.
            skip |= self._read_only(sent) | self._read_only(self._properties(reader.reply))
            also = {name for name in sent if name not in skip and not changes_by_itself(name)}
        fields = literal({"skip": sorted(skip), "also": sorted(also)})
        observe = {"state": embed(f"rest_state(result, {BODY}, {fields})")}
        body = self.schemas.flatten(operation.body and operation.body.schema)
        whole = bool(types(body)) and "object" not in types(body)
        if whole and (operation.method == "PATCH" or not self._alike(body, reader.reply)):
            return observe, {}
        fields = literal({"skip": sorted(skip), **self._unreadable(operation, reader)})
        return observe, embed(f"rest_changed({BODY}, before, {fields})")

    def _removal(self, operation: Operation, reader: Operation) -> tuple[Json, Json | str]:
        skip = self.volatile | self._read_only(self._properties(reader.reply))
        observe = {
            "state": embed(f"rest_snapshot(result, {literal(sorted(skip))})"),
            "absent": f"{GONE} || (!result.is_error && result.json == [])",
        }
        if operation.template.last_name is None:
            # With a filter, only some of a collection goes; and a wrapped one never reads as gone.
            listed = "array" in types(self.schemas.flatten(reader.reply))
            wrapped = not listed and (*operation.template.shape, ("", "")) in self.readers
            if operation.body or operation.query or wrapped:
                return observe, {}
        return observe, {"exists": False}

    def _creation(self, operation: Operation) -> Json:
        if (reader := self._reader_of_made(operation)) is None:
            return {}
        below = reader.template.shape[:-1] == operation.template.shape
        names = reader.template.names[:-1]
        pairs = zip(names, operation.template.names if below else names, strict=True)
        known = self._known(operation, reader, dict(pairs))
        sent = self._properties(operation.body and operation.body.schema)
        skip = sorted(self.volatile.union(*self._unreadable(operation, reader).values()))
        # With no field in common, the reply may be an object that was there before.
        if not below and sent.keys() <= set(skip):
            return {}
        where = f"rest_locate(reply, {literal(reader.template.text)}, {known})"
        return {
            "confirm": {
                "tool": reader.name,
                "args": embed(where),
                "state": embed(f"rest_state(result, {BODY}, {literal({'skip': skip})})"),
                "absent": GONE,
            },
            "expect": embed(f"rest_created({BODY}, {literal(skip)})"),
        }

    def _reads_an_item(self, reader: Operation) -> bool:
        needs_more = any(parameter.required for parameter in reader.query.values())
        return bool(reader.template.last_name) and not needs_more

    def _reader_of_made(self, operation: Operation) -> Operation | None:
        if operation.template.last_name or "array" in types(self.schemas.flatten(operation.reply)):
            return None
        below = self.item_readers.get((*operation.template.shape, ("", "")))
        return below or self._reader_elsewhere(operation)

    def _known(self, operation: Operation, reader: Operation, pairs: dict[str, str]) -> str:
        """The read's arguments but for the id. `pairs` gives the write's name for each."""
        known = ", ".join(f"{literal(theirs)}: {_argument(ours)}" for theirs, ours in pairs.items())
        return f"{{{known}}}"

    def _reader_elsewhere(self, operation: Operation) -> Operation | None:
        """The one GET for things of the schema that a 201 gives; without one, of that name."""
        if not operation.replies_created:
            return None
        reference = mapping(operation.reply).get("$ref")
        kind = str(reference) if reference else operation.template.shape[-1:]
        usable = [
            reader
            for reader in self.readers_by_kind[kind]
            if set(reader.template.names[:-1]) <= operation.path.keys()
        ]
        return usable[0] if len(usable) == 1 else None

    def _properties(self, schema: Any) -> dict[str, Json]:
        properties = self.schemas.flatten(schema)["properties"]
        return {name: self.schemas.flatten(node) for name, node in properties.items()}

    def _read_only(self, properties: dict[str, Json]) -> set[str]:
        return {name for name, schema in properties.items() if schema.get("readOnly") is True}

    def _unreadable(self, operation: Operation, reader: Operation) -> dict[str, list[str]]:
        """Fields that a read does not show, and those that it shows in another form."""
        sent = self._properties(operation.body and operation.body.schema)
        shown = self._properties(reader.reply)
        no_object = _kinds(self.schemas.flatten(reader.reply)) - {"object"}
        described = shown or reader.replies_empty or no_object
        unseen = {name for name in sent if described and name not in shown}
        unlike = {
            name for name in sent if name in shown and not self._alike(sent[name], shown[name])
        }
        unlike |= {name for name, schema in sent.items() if schema.get("writeOnly") is True}
        return {"unseen": sorted(unseen), "unlike": sorted(unlike)}

    def _alike(self, sent: Any, shown: Any, depth: int = 0) -> bool:
        sent, shown = self.schemas.flatten(sent), self.schemas.flatten(shown)
        ours, theirs = _kinds(sent), _kinds(shown)
        if ours and theirs and not ours & theirs:
            return False
        lists = "array" in ours & theirs and depth < 4
        return not lists or self._alike(sent.get("items"), shown.get("items"), depth + 1)


def _kinds(schema: Json) -> set[str]:
    kinds = {"number" if kind == "integer" else kind for kind in types(schema)} - {"null"}
    return kinds or ({"object"} if schema["properties"] else set())


def _reader_arguments(operation: Operation, reader: Operation) -> Json | str | None:
    """The same path, and whichever query parameters the two have in common."""
    pairs = list(zip(reader.template.names, operation.template.names, strict=True))
    optional = []
    ours = {parameter.name: argument for argument, parameter in operation.query.items()}
    for argument, parameter in reader.query.items():
        if parameter.name in ours:
            name = literal(ours[parameter.name])
            value = f"{name} in args ? optional.of(args[{name}]) : optional.none()"
            optional.append(f"?{literal(argument)}: {value}")
        elif parameter.required:
            return None
    if not optional:
        return {theirs: embed(_argument(name)) for theirs, name in pairs}
    fixed = [f"{literal(theirs)}: {_argument(name)}" for theirs, name in pairs]
    return embed(f"{{{', '.join(fixed + optional)}}}")


def resource(operation: Operation) -> str:
    values = {name: embed(_argument(name)) for name in operation.template.names}
    return "/" + "/".join(segment.fill(values) for segment in operation.template.segments)


def headline(operation: Operation) -> str:
    sentence = re.split(r"(?<=\w)\.(?:\s|$)|\n", operation.summary)[0]
    if not sentence or len(sentence) > 80 or "{" in sentence:
        return operation.name
    return sentence[0].upper() + sentence[1:]


def _argument(name: str) -> str:
    return member("args", name)
