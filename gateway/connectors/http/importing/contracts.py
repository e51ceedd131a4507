"""Derived contracts: importer 1's, with selectors, updates by POST and soft deletes."""

import re
from collections.abc import Collection
from typing import Any

from approvals.types import Json
from gateway.config.cel_text import embed, literal, member
from gateway.config.expressions import bare

from .. import derive
from ..derive import BODY, GONE
from ..document import mapping, sequence
from ..operations import Operation
from ..requests import MEDIA_TYPE_ARGUMENT
from ..schemas import Schemas
from . import selectors
from .selectors import Selectors
from .shapes import Shape

# With such a switch on, an object that is only marked as deleted is still there.
_FOR_GOOD = re.compile(r"permanent|purge|expunge|^hard|^force|(skip|bypass).?trash", re.IGNORECASE)


class Deriver(derive.Deriver):
    def __init__(
        self, operations: list[Operation], schemas: Schemas, volatile: Collection[str]
    ) -> None:
        self._shapes: dict[int, Shape] = {}
        self._fields: dict[int, dict[str, Json]] = {}
        super().__init__([each for each in operations if not each.opens_channel], schemas, volatile)

    def contract(self, operation: Operation) -> Json:
        resource = derive.resource(operation)
        klass = derive.CLASSES.get(operation.method, "write")
        contract = {"class": klass, "resource": _resources(operation) or resource}
        if klass == "read" and not operation.opens_channel:
            return contract
        contract["summary"] = f"{derive.headline(operation)}: {resource}"
        if operation.opens_channel:
            return contract | {"class": "destructive"}
        reader = self.readers.get(operation.template.shape)
        if operation.method == "POST" and not (reader and self._updates(operation, reader)):
            return contract | self._creation(operation)
        if reader is None or operation.method == "OPTIONS":
            return contract
        return contract | self._read_back(operation, reader)

    def _read_back(self, operation: Operation, reader: Operation) -> Json:
        selected = self._selectors(operation, reader)
        if not selected.complete:
            return {}
        pairs = list(zip(reader.template.names, operation.template.names, strict=True))
        arguments: Json | str = {theirs: embed(member("args", ours)) for theirs, ours in pairs}
        if selected.carried:
            places = {theirs: [ours] for theirs, ours in pairs} | selected.carried
            arguments = embed(f"rest_picked(args, {literal(places)})")
        read = {"tool": reader.name, "args": arguments, "absent": GONE}
        if operation.method == "DELETE":
            derived = self._deletion(operation, reader, read)
        else:
            observe, expect = self._change(operation, reader)
            derived = {"observe": read | observe, "expect": _if_merged(operation, expect)}
        return derived | {"expect": _unless_lost(selected, derived["expect"])}

    def _deletion(self, operation: Operation, reader: Operation, read: Json) -> Json:
        observe, expect = self._removal(operation, reader)
        skip = literal(sorted(self.volatile | self._read_only(self._properties(reader.reply))))
        observe = read | observe | {"state": embed(f"rest_removable(result, {skip})")}
        if not expect:
            return {"observe": observe, "expect": expect}
        # What was missing all along may have been deleted somewhere that the read does not look.
        if operation.body or operation.query:
            expect = embed("rest_gone(before)")
        # Only `confirm` sees `before`: a mark that was there already shows nothing.
        before = "before"
        if switches := self._for_good(operation):
            before = f"rest_for_good(rest_picked(args, {literal(switches)})) ? {{}} : before"
        confirm = observe | {"state": embed(f"rest_remains(result, {before}, {skip})")}
        return {"observe": observe, "confirm": confirm, "expect": expect}

    def _for_good(self, operation: Operation) -> dict[str, list[str]]:
        places = [[argument] for argument in operation.query]
        places += [["body", name] for name in sorted(self._body(operation).fields)]
        return {".".join(place): place for place in places if _FOR_GOOD.search(place[-1])}

    def _updates(self, operation: Operation, reader: Operation) -> bool:
        """Whether a POST sets fields of what its path shows, and does not add to it or act."""
        sent, shown = self._body(operation), self._shape(reader.reply)
        if not sent.fields or operation.replies_created or shown.kinds == {"array"}:
            return False
        # A search by POST sends what its GET takes as parameters.
        content = sent.fields.keys() - {parameter.name for parameter in reader.query.values()}
        if not (content & shown.fields.keys() if shown.fields else content):
            return False
        ours, theirs = _named(operation.reply), _named(reader.reply)
        if operation.template.last_name:
            return bool(ours & theirs) or not (ours and theirs)
        collection = (*operation.template.shape, ("", "")) in self.readers
        return bool(ours & theirs) and not collection

    def _creation(self, operation: Operation) -> Json:
        derived = super()._creation(operation)
        if derived and (reader := self._reader_of_made(operation)):
            selected = self._selectors(operation, reader)
            if not selected.complete:
                return {}
            derived["expect"] = _unless_lost(selected, derived["expect"])
        return derived

    def _reads_an_item(self, reader: Operation) -> bool:
        return bool(reader.template.last_name)

    def _known(self, operation: Operation, reader: Operation, pairs: dict[str, str]) -> str:
        if not (carried := self._selectors(operation, reader).carried):
            return super()._known(operation, reader, pairs)
        places = {theirs: [ours] for theirs, ours in pairs.items()} | carried
        return f"rest_picked(args, {literal(places)})"

    def _unreadable(self, operation: Operation, reader: Operation) -> dict[str, list[str]]:
        found = super()._unreadable(operation, reader)
        fields = operation.sending.get("form", {}).get("fields", {})
        files = [name for name, how in fields.items() if how.get("style") == "file"]
        found["unlike"] = sorted({*found["unlike"], *files})
        updates = operation.method == "POST" and reader.template.shape == operation.template.shape
        if updates and not self._shape(reader.reply).fields:
            # It may be an action after all, so only what the preview showed is expected.
            found["unseen"] = sorted(self._body(operation).fields)
        if branches := self._selectors(operation, reader).branches:
            found["selectors"] = branches
        return found

    def _properties(self, schema: Any) -> dict[str, Json]:
        """Also those of its alternatives, such as a customer or a deleted one."""
        shape = self._shape(schema)
        if id(shape) not in self._fields:
            own = super()._properties(schema)
            others = {n: each.nodes[0] for n, each in shape.fields.items() if n not in own}
            self._fields[id(shape)] = own | {n: self.schemas.flatten(s) for n, s in others.items()}
        return self._fields[id(shape)]

    def _selectors(self, operation: Operation, reader: Operation) -> Selectors:
        body, reply = self._body(operation), self._shape(reader.reply)
        return selectors.between(operation, reader, body, reply)

    def _body(self, operation: Operation) -> Shape:
        return self._shape(operation.body and operation.body.schema)

    def _shape(self, schema: Any) -> Shape:
        """Many operations share one named schema."""
        node = self.schemas.document.follow(schema) or None
        if id(node) not in self._shapes:
            self._shapes[id(node)] = Shape(self.schemas.document, [node])
        return self._shapes[id(node)]


def _resources(operation: Operation) -> str | None:
    """Where the text of an argument would not do: one for each item of a list, and with %2F."""
    slashed = operation.sending.get("encoded_slashes", [])
    if not slashed and not any(each.how for each in operation.path.values()):
        return None
    text = "/" + "/".join(
        segment.fill({name: f"{{{name}}}" for name in segment.names})
        for segment in operation.template.segments
    )
    return embed(f"rest_resources({literal(text)}, args, {literal(slashed)})")


def _if_merged(operation: Operation, expect: Json | str) -> Json | str:
    """Only if the body says what the fields become can a read be compared with it."""
    if operation.sending.get("base64"):
        return {}
    if not isinstance(expect, str) or not (
        operation.bodies or "patch" in str(operation.media_type)
    ):
        return expect
    kind = literal(operation.media_type)
    if operation.bodies:
        kind = f"args.?{MEDIA_TYPE_ARGUMENT}.orValue({kind})"
    return embed(f"rest_merges({kind}, {BODY}) ? {bare(expect)} : {{}}")


def _unless_lost(selected: Selectors, expect: Json | str) -> Json | str:
    if not (selected.lost and expect):
        return expect
    places = {".".join(place): place for place in selected.lost}
    source = bare(expect) if isinstance(expect, str) else literal(expect)
    return embed(f"size(rest_picked(args, {literal(places)})) == 0 ? ({source}) : {{}}")


def _named(schema: Any) -> set[str]:
    """The named schemas that a reply may be."""
    node = mapping(schema)
    choices = [node, *sequence(node.get("anyOf")), *sequence(node.get("oneOf"))]
    return {str(each["$ref"]) for each in map(mapping, choices) if "$ref" in each}
