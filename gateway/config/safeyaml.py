"""YAML 1.2 as plain JSON values, with their lines, within fixed bounds."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from .text import Unreadable

MAX_DEPTH = 64
# Aliases may add this many values to what the text itself could hold.
ALIAS_ALLOWANCE = 50_000
Path = tuple[str | int, ...]
_CORE = "tag:yaml.org,2002:"
# Besides true and false, in YAML 1.1.
OLD_BOOLEANS = {
    spelling: word in ("y", "yes", "on")
    for word in ("y", "yes", "on", "n", "no", "off")
    for spelling in (word, word.capitalize(), word.upper())
}


def load(text: str) -> Any:
    return load_with_lines(text)[0]


def load_with_lines(text: str) -> tuple[Any, dict[Path, int]]:
    with _reading(text) as reader:
        root = reader.yaml.compose(text)
        return (None if root is None else reader.value(root, ())), reader.lines


def load_all(text: str) -> list[Any]:
    """Each document of a manifest. As for kubectl, 0400 is octal and a bare `no` is false."""
    with _reading(text) as reader:
        reader.as_kubectl = True
        return [reader.value(root, ()) for root in reader.yaml.compose_all(text)]


@contextmanager
def _reading(text: str) -> Iterator["_Reader"]:
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = MAX_DEPTH
    try:
        yield _Reader(yaml, len(text))
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        raise Unreadable(_explain(error), mark.line + 1 if mark else None) from None
    except YAMLError as error:
        line = text.count("\n", 0, getattr(error, "position", 0)) + 1
        raise Unreadable(str(error).splitlines()[0], line) from None
    except (RecursionError, AssertionError) as error:
        raise Unreadable(f"this YAML cannot be read ({type(error).__name__})") from None


def _explain(error: MarkedYAMLError) -> str:
    problem = str(error.problem or error.context)
    if "'\\t'" in problem:
        return "YAML is indented with spaces, not tabs"
    if error.problem_mark and "\xa0" in (error.problem_mark.buffer or ""):
        problem += " (the file has no-break spaces, which YAML does not take for spaces)"
    if "depth" in problem:
        return f"nested deeper than {MAX_DEPTH} levels"
    if error.context and error.context_mark:
        return f"{problem} ({error.context} from line {error.context_mark.line + 1})"
    return problem


def _is_bare(node: Node) -> bool:
    """Neither quoted, nor a block, nor tagged `!!str`."""
    start, end = node.start_mark, node.end_mark
    return set(start.buffer[start.pointer : end.pointer]).isdisjoint("'\"|>!")


class _Reader:
    def __init__(self, yaml: YAML, size: int) -> None:
        self.yaml = yaml
        self.values_left = size + ALIAS_ALLOWANCE
        self.text_left = size + 100 * ALIAS_ALLOWANCE
        self.lines: dict[Path, int] = {}
        self.as_kubectl = False

    def value(self, node: Node, path: Path, depth: int = 0) -> Any:
        line = self.lines.setdefault(path, node.start_mark.line + 1)
        self.values_left -= 1
        self.text_left -= len(node.value) if isinstance(node, ScalarNode) else 0
        if self.values_left < 0 or self.text_left < 0:
            raise Unreadable("its aliases expand to too much", line)
        if depth > MAX_DEPTH:
            raise Unreadable(f"nested deeper than {MAX_DEPTH} levels", line)
        if isinstance(node, MappingNode):
            return self._mapping(node, path, depth + 1)
        if isinstance(node, SequenceNode):
            return [self.value(item, (*path, i), depth + 1) for i, item in enumerate(node.value)]
        return self._scalar(node, line)

    def _mapping(self, node: MappingNode, path: Path, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, ScalarNode):
                raise Unreadable("a key must be text; is a `${{ }}` missing its quotes?", line)
            if key.tag == _CORE + "merge":
                for source in value.value if isinstance(value, SequenceNode) else [value]:
                    if not isinstance(source, MappingNode):
                        raise Unreadable("`<<` takes a mapping", line)
                    merged = {**self.value(source, path, depth), **merged}
            elif key.value in own:
                raise Unreadable(f"the key {key.value!r} appears twice", line)
            else:
                self.lines[(*path, key.value)] = line
                own[key.value] = self.value(value, (*path, key.value), depth)
        return {**merged, **own}

    def _scalar(self, node: Node, line: int) -> Any:
        kind = str(node.tag).removeprefix(_CORE)
        if self.as_kubectl and kind == "str" and node.value in OLD_BOOLEANS and _is_bare(node):
            return OLD_BOOLEANS[node.value]
        if kind in ("str", "timestamp", "value", "merge"):
            return node.value
        if kind not in ("null", "bool", "int", "float"):
            raise Unreadable(f"the tag {node.tag} is not supported", line)
        if self.as_kubectl and kind == "int" and re.fullmatch("0[0-7]+", node.value):
            return int(node.value, 8)
        try:
            value = self.yaml.constructor.construct_object(node)
        except (ValueError, KeyError, IndexError):
            raise Unreadable(f"{node.value[:40]!r} is not a valid {kind}", line) from None
        if isinstance(value, float) and not math.isfinite(value):
            raise Unreadable("a number must be finite", line)
        return value
