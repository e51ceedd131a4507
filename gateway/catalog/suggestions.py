"""Hints for the admin, from what a tool says of itself. The gate never reads them."""

from collections.abc import Iterator
from dataclasses import dataclass

from gateway.config.fields import CLASSES

from .scanner import Finding, effects
from .tools import Tool


@dataclass(frozen=True)
class Suggestion:
    klass: str
    why: str


def class_for(tool: Tool) -> Suggestion:
    """The gravest that any sign points to: an annotation cannot talk a verb down."""
    signs = []
    if effect := effects.of_name(tool.name):
        signs.append(Suggestion(effect, "its name"))
    if effect := effects.of_text(str(tool.definition.get("description") or "")):
        signs.append(Suggestion(effect, "its description"))
    if _hint(tool, "readOnlyHint") is True:
        signs.append(Suggestion("read", "its annotations"))
    elif _hint(tool, "destructiveHint") is True:
        signs.append(Suggestion("destructive", "its annotations"))
    elif _hint(tool, "readOnlyHint") is False:
        signs.append(Suggestion("write", "its annotations"))
    unknown = Suggestion("destructive", "nothing says otherwise")
    return max(signs, key=lambda sign: CLASSES.index(sign.klass), default=unknown)


def is_classed(tool: Tool) -> bool:
    return "class_" in tool.contract.model_fields_set


def contradictions(tool: Tool) -> Iterator[Finding]:
    """Between the contract and the tool's own account of itself."""
    if not is_classed(tool):
        return
    klass, read_only = tool.contract.class_, _hint(tool, "readOnlyHint")
    if klass == "read" and read_only is False:
        yield _finding(tool, "readOnlyHint", "the contract says read")
    elif klass == "read" and read_only is None and _hint(tool, "destructiveHint") is True:
        yield _finding(tool, "destructiveHint", "the contract says read")
    elif klass == "read" and effects.of_name(tool.name) == "destructive":
        place = (("name",), tool.name, 0, len(tool.name), "the contract says read")
        yield Finding(tool.target, tool.name, "annotation_conflict", "high", *place)
    elif klass != "read" and klass in CLASSES and read_only is True:
        yield _finding(tool, "readOnlyHint", f"the contract says {klass}")
    elif klass == "destructive" and _hint(tool, "destructiveHint") is False:
        yield _finding(tool, "destructiveHint", "the contract says destructive")


def _hint(tool: Tool, name: str) -> object:
    hints = tool.definition.get("annotations")
    return hints.get(name) if isinstance(hints, dict) else None


def _finding(tool: Tool, hint: str, note: str) -> Finding:
    text = str(_hint(tool, hint)).lower()
    place = (("annotations", hint), text, 0, len(text), note)
    # Only a read passes without a person, so only that mistake is urgent.
    if tool.can_write:
        return Finding(tool.target, tool.name, "annotation_conflict", "low", *place)
    return Finding(tool.target, tool.name, "annotation_conflict", "high", *place)
