"""Mistakes that show only when parts of a configuration are read together."""

from collections.abc import Iterator, Sequence

from gateway import packs

from . import expressions
from .contracts import Contract
from .document import Document
from .policy import Budget, Rule
from .safeyaml import Path
from .targets import Target

Found = Iterator[tuple[Path, str]]


def problems(document: Document) -> Found:
    for index, grant in enumerate(document.grants):
        if grant.target not in document.targets:
            yield ("grants", index, "target"), f"no target is named {grant.target!r}"
    for index, rule in enumerate(document.rules):
        for channel in set(rule.notify) - set(document.notifications):
            yield ("rules", index, "notify"), f"no notification channel is named {channel!r}"
    yield from _repeated("rules", document.rules)
    yield from _repeated("budgets", document.budgets)
    for name, target in document.targets.items():
        contracts = {tool: laid_over(target, tool) for tool in target.tools}
        for tool, contract in contracts.items():
            for key, message in _contract_problems(target, contract):
                yield ("targets", name, "tools", tool, key), message
        own = target.pack.tools if isinstance(target.pack, packs.Applied) else {}
        for tool in (each for each in own if each not in contracts):
            for key, message in _contract_problems(target, laid_over(target, tool)):
                yield ("targets", name, "pack"), f"{target.pack}: tools.{tool}.{key}: {message}"


def laid_over(target: Target, tool: str, derived: dict[str, object] | None = None) -> Contract:
    """The configured contract, over the pack's, over one derived from an OpenAPI document."""
    packed = packs.contracts(target.pack).get(tool, {}) if target.pack else {}
    configured = target.tools[tool].declared() if tool in target.tools else {}
    declared = {**packed, **configured}
    if "observe" in declared or "confirm" in declared:
        # These three fit each other, and would not fit a read that someone else wrote.
        derived = {
            k: v for k, v in (derived or {}).items() if k not in ("observe", "confirm", "expect")
        }
    return Contract.model_validate({**(derived or {}), **declared})


def _repeated(section: str, items: Sequence[Rule | Budget]) -> Found:
    seen = set()
    for index, item in enumerate(items):
        if item.name in seen:
            yield (section, index, "name"), f"the name {item.name!r} is used twice"
        seen.add(item.name)


def _contract_problems(target: Target, contract: Contract) -> Iterator[tuple[str, str]]:
    for key, reading in (("observe", contract.observe), ("confirm", contract.confirm)):
        if reading is None:
            continue
        named = laid_over(target, reading.tool)
        # An HTTP operation may be a read by its method, which only its document tells.
        declared = target.kind == "mcp" or "class_" in named.model_fields_set
        if declared and named.class_ != "read":
            yield key, f"`{key}` may name only a tool of class read; {reading.tool!r} is not one"
    if target.kind == "http":
        return
    if contract.expect and not (contract.observe or contract.confirm):
        yield "expect", "`expect` needs `observe` or `confirm` to read the state"
    if contract.idempotency and contract.idempotency.header and target.command:
        yield "idempotency", "a target that is a command has no headers; use `argument`"
    if contract.observe is None:
        for key, value in contract.declared().items():
            if key != "observe" and expressions.mentions(value, "before"):
                yield key, "`before` is the observed state, and needs `observe`"
