"""What an expression refers to, read from the tree that the CEL library made of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from . import expressions

# A variable and the fields read from it: `args.body["id"]` is ("args", "body", "id").
Reference = tuple[str, ...]

# The library gives its tree only as a `cel.expr.CheckedExpr`, and no classes to read one with.
# These are the fields that are needed, numbered as in the specification's syntax.proto.
_MESSAGES = {
    "Checked": {"expr": (4, "Expr")},
    "Expr": {
        "constant": (3, "Constant"),
        "identifier": (4, "Identifier"),
        "select": (5, "Select"),
        "call": (6, "Call"),
        "list": (7, "List"),
        "map": (8, "Map"),
        "loop": (9, "Loop"),
    },
    "Constant": {"text": (6, "string")},
    "Identifier": {"name": (1, "string")},
    "Select": {"operand": (1, "Expr"), "field": (2, "string")},
    "Call": {"receiver": (1, "Expr"), "function": (2, "string"), "arguments": (3, "Expr*")},
    "List": {"items": (1, "Expr*")},
    "Map": {"entries": (2, "Entry*")},
    "Entry": {"key": (3, "Expr"), "value": (4, "Expr")},
    "Loop": {
        "item": (1, "string"),
        "over": (2, "Expr"),
        "total": (3, "string"),
        "start": (4, "Expr"),
        "step": (6, "Expr"),
        "result": (7, "Expr"),
    },
}


@dataclass(frozen=True)
class Uses:
    references: tuple[Reference, ...]
    # Each text that a reference is compared with, by `==`, `!=` or `in`.
    comparisons: tuple[tuple[Reference, str], ...]
    # Each text that is looked for in a reference, as by `"a" in resources`.
    members: tuple[tuple[Reference, str], ...] = ()


@lru_cache(maxsize=4096)
def uses(source: str) -> Uses:
    """Of an expression that compiles. One that is nested too deeply to read uses nothing."""
    from google.protobuf import any_pb2, message

    packed = any_pb2.Any.FromString(expressions.serialized(source))
    try:
        root = _checked_class().FromString(packed.value).expr
    except message.DecodeError:
        return Uses((), ())
    nodes = list(_walk(root, frozenset()))
    references = (_reference(node, bound) for node, bound in nodes)
    comparisons = (found for node, bound in nodes for found in _comparisons(node, bound))
    members = (found for node, bound in nodes for found in _members(node, bound))
    return Uses(
        tuple(dict.fromkeys(filter(None, references))),
        tuple(dict.fromkeys(comparisons)),
        tuple(dict.fromkeys(members)),
    )


def _walk(node: Any, bound: frozenset[str]) -> Iterator[tuple[Any, frozenset[str]]]:
    """Every node, with the names that macros around it have bound, as `all(r, …)` binds `r`."""
    yield node, bound
    loop = node.loop
    outer = [*node.call.arguments, *node.list.items]
    outer += [part for entry in node.map.entries for part in (entry.key, entry.value)]
    if node.HasField("select"):
        outer.append(node.select.operand)
    if node.call.HasField("receiver"):
        outer.append(node.call.receiver)
    if node.HasField("loop"):
        outer += [loop.over, loop.start]
        for inner in (loop.step, loop.result):
            yield from _walk(inner, bound | {loop.item, loop.total})
    for child in outer:
        yield from _walk(child, bound)


def _reference(node: Any, bound: frozenset[str]) -> Reference:
    """Empty if the node is anything else."""
    if name := node.identifier.name:
        return () if name in bound else (name,)
    if node.HasField("select"):
        holder, field = node.select.operand, node.select.field
    elif node.call.function in ("_[_]", "_[?_]", "_?._"):
        holder, field = node.call.arguments[0], node.call.arguments[1].constant.text
    else:
        return ()
    start = _reference(holder, bound)
    return (*start, field) if start and field else ()


def _comparisons(node: Any, bound: frozenset[str]) -> Iterator[tuple[Reference, str]]:
    sides = node.call.arguments
    if node.call.function in ("_==_", "_!=_"):
        pairs = [(sides[0], sides[1]), (sides[1], sides[0])]
    elif node.call.function == "@in":
        pairs = [(sides[0], item) for item in sides[1].list.items]
    else:
        return
    for one, other in pairs:
        if (reference := _reference(one, bound)) and other.constant.HasField("text"):
            yield reference, other.constant.text


def _members(node: Any, bound: frozenset[str]) -> Iterator[tuple[Reference, str]]:
    if node.call.function == "@in":
        sought, within = node.call.arguments
        if (reference := _reference(within, bound)) and sought.constant.HasField("text"):
            yield reference, sought.constant.text


@cache
def _checked_class() -> Any:
    # Imported here: only the warnings about a configuration need it.
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    file = descriptor_pb2.FileDescriptorProto(name="cel_tree.proto")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for field_name, (number, kind) in fields.items():
            field = message.field.add(name=field_name, number=number)
            field.label = field.LABEL_REPEATED if kind.endswith("*") else field.LABEL_OPTIONAL
            if kind == "string":
                field.type = field.TYPE_STRING
            else:
                field.type, field.type_name = field.TYPE_MESSAGE, kind.removesuffix("*")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Checked"))
