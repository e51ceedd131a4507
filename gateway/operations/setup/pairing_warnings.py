"""What would keep a pairing from verifying a write, or let it verify one that did nothing."""

from collections.abc import Iterator
from typing import Any

from gateway.catalog import suggestions
from gateway.catalog.rulebook import Served
from gateway.catalog.tools import Tool
from gateway.config import cel_tree, expressions
from gateway.config.cel_text import embed, member

from . import contract_warnings
from .references import nearest


def about(served: Served, write: Tool, answer: Any = None) -> list[str]:
    """`write` has the contract in question. `answer` is the JSON that a trial of its read gave."""
    found = [
        *contract_warnings.problems(served, write, "observe"),
        *contract_warnings.problems(served, write, "expect"),
        *_in_comparison(write),
        *_passing_unchanged(write),
        *_fixed_lookups(write),
        *_missing_from(write, answer),
    ]
    return [
        f"{text[0].upper() if text.startswith('the ') else text[0]}{text[1:]}" for text in found
    ]


def _in_comparison(write: Tool) -> Iterator[str]:
    observe, expect = write.contract.observe, write.contract.expect
    if observe is None or not isinstance(observe.state, dict):
        return
    for key in expect if isinstance(expect, dict) and not write.contract.confirm else ():
        if key not in observe.state and not (key == "exists" and observe.absent):
            yield f"the state has no key {key!r}{nearest(key, observe.state)}"
    for key, value in observe.state.items():
        if expressions.mentions(value, "args") and not expressions.mentions(value, "result"):
            yield f"the state's {key!r} comes from the call and not the answer: it proves nothing"


def _passing_unchanged(write: Tool) -> Iterator[str]:
    expect = write.contract.expect
    if isinstance(expect, dict) and expect and all(_is_as_before(*each) for each in expect.items()):
        yield "the expected values are those from before: a write that did nothing would pass"


def _is_as_before(key: str, template: Any) -> bool:
    return str(template).replace(" ", "") == embed(member("before", key)).replace(" ", "")


def _fixed_lookups(write: Tool) -> Iterator[str]:
    given = write.contract.observe.args if write.contract.observe else None
    for name, value in given.items() if isinstance(given, dict) else ():
        if name in suggestions.required(write) and not expressions.embedded(value):
            yield f"the read's {name!r} is fixed, so it may show another record than the call's"


def _missing_from(write: Tool, answer: Any) -> Iterator[str]:
    """An optional field that is misspelt reads as null, and fails no trial."""
    observe = write.contract.observe
    for source in expressions.embedded(observe.state if observe else None):
        for variable, *fields in cel_tree.uses(source).references:
            if variable != "result" or fields[:1] != ["json"] or len(fields) < 2:
                continue
            holder = answer
            for field in fields[1:-1]:
                holder = holder.get(field) if isinstance(holder, dict) else None
            if isinstance(holder, dict) and fields[-1] not in holder:
                name = ".".join(fields[1:])
                yield f"the answer to the trial has no field {name!r}{nearest(fields[-1], holder)}"
