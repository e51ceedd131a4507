"""Rules and budgets whose condition cannot do what it seems to. A dead `deny` stops nothing."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from gateway.catalog.rulebook import Rulebook, Served
from gateway.catalog.tools import Tool
from gateway.config import cel_tree
from gateway.config.cel_tree import Reference
from gateway.config.expressions import ExpressionError, Scope
from gateway.config.fields import CLASSES
from gateway.config.policy import Budget, Rule
from gateway.config.safeyaml import Path
from gateway.policy import rules

from . import references, signing_warnings
from .references import nearest, no_table

# What grants and rules call the requests that a target's `relay` passes on.
RELAYED = {
    "resources": "resources/read",
    "prompts": "prompts/get",
    "completion": "completion/complete",
}


def in_(book: Rulebook) -> Iterator[tuple[Path, str]]:
    calls = _Calls(book)
    for section in ("rules", "budgets"):
        for index, item in enumerate(getattr(book.document, section)):
            for message in calls.problems(item):
                yield (section, index, "when"), message
    yield from signing_warnings.in_(book)


def relayed(served: Served) -> list[str]:
    return [RELAYED[kind] for kind in served.endpoint.settings.relay]


@dataclass(frozen=True)
class _Calls:
    """What can be known of the workspace's calls before any is made."""

    book: Rulebook

    def problems(self, item: Rule | Budget) -> list[str]:
        uses = cel_tree.uses(item.when)
        found = [references.unknown_field(reference) for reference in uses.references]
        found += [self._never_equal(reference, text) for reference, text in uses.comparisons]
        found += [self._never_among(item, reference, text) for reference, text in uses.members]
        if not any(found):
            found = [self._fails_without_an_effect(item, {name for name, *_ in uses.references})]
        if self._all_reviewed and not any(found):
            arguments = [fields for name, *fields in uses.references if name == "args" and fields]
            # One match is enough, unless the arguments of them all are needed.
            tools = list(islice(self._may_match(item), None if arguments else 1))
            if not tools:
                return ["it can never match: it is false for every tool, whatever the arguments"]
            found = [_unknown_argument(tools, tuple(fields)) for fields in arguments]
        return list(filter(None, found))

    def _never_equal(self, reference: Reference, text: str) -> str:
        name, targets = ".".join(reference), self.book.targets
        never = f"`{name}` is never {text!r}"
        if name == "tool":
            return f"{never}{why}" if (why := self._no_such_tool(text)) else ""
        if name == "target" and targets and text not in targets:
            return f"{never}: no target has that name{nearest(text, targets)}"
        if name == "class" and text not in CLASSES:
            return f"{never}: the classes are {', '.join(CLASSES)}"
        if name == "amount.currency" and text != text.upper():
            return f"{never}: a currency is in capitals"
        if name in ("resources", "operator.groups", "effect.tables"):
            return f"{never}: it is a list; write `{text!r} in {name}`"
        if name in ("agent", "operator"):
            return f"{never}: compare `{name}.name`"
        return ""

    def _never_among(self, item: Rule | Budget, reference: Reference, text: str) -> str:
        if reference not in (("effect", "tables"), ("resources",)) or not (why := no_table(text)):
            return ""
        if reference == ("resources",):
            # For any other tool, a resource can be any text.
            of_databases = {bool(tool and tool.settings.dsn) for tool in self._may_match(item)}
            if not self._all_reviewed or of_databases != {True}:
                return ""
        return f"{text!r} is never in `{'.'.join(reference)}`: {why}"

    def _fails_without_an_effect(self, item: Rule | Budget, used: set[str]) -> str:
        """Only where the condition uses nothing else that is unknown, and so could fail."""
        for tool, scope in self._scopes if "effect" in used else ():
            if "effect" in scope.variables and used <= scope.variables.keys():
                try:
                    rules.holds(item, scope)
                except ExpressionError:
                    known = scope.variables
                    calls = f"calls of {known['tool']} on {known['target']}"
                    calls += " that are not rehearsed" if tool and tool.rehearsed else ""
                    return (
                        f"it fails for {calls}, which are then refused: their `effect` is null; "
                        "begin it with `effect != null &&`"
                    )
        return ""

    def _no_such_tool(self, name: str) -> str:
        if name in self._tool_names:
            return ""
        for target, served in self.book.targets.items():
            settings = served.endpoint.settings
            published = {tool.published_name: own for own, tool in served.tools.items()}
            published |= {settings.prefix_for(target) + own: own for own in settings.tools}
            if own := published.get(name):
                return f": that is the name that agents see; rules use the target's own, `{own}`"
        if self._all_reviewed:
            return f": no target has such a tool{nearest(name, self._tool_names)}"
        return ""

    def _may_match(self, item: Rule | Budget) -> Iterator[Tool | None]:
        """CEL gives false in spite of what it lacks only if no value of that could change it."""
        for tool, scope in self._scopes:
            try:
                # `holds` would take an effect that is not known yet for one that is null.
                known = "effect" in scope.variables
                if rules.holds(item, scope) if known else scope.holds(item.when):
                    yield tool
            except ExpressionError:
                yield tool

    @cached_property
    def _all_reviewed(self) -> bool:
        states = [served.state for served in self.book.targets.values()]
        return bool(states) and all(state.pinned_hash for state in states)

    @cached_property
    def _tool_names(self) -> set[str]:
        return {
            name
            for served in self.book.targets.values()
            for name in (*served.tools, *served.endpoint.settings.tools, *relayed(served))
        }

    @cached_property
    def _scopes(self) -> list[tuple[Tool | None, Scope]]:
        """One for each tool and class. A relayed request has no tool."""
        found: list[tuple[Tool | None, Scope]] = []
        for target, served in self.book.targets.items():
            for name in relayed(served):
                known = {"target": target, "tool": name, "class": "read", "amount": None}
                found.append((None, Scope({**known, "effect": None})))
            for name, tool in served.tools.items():
                no_amount = {} if tool.contract.amount else {"amount": None}
                for klass in tool.classes:
                    known = {"target": target, "tool": name, "class": klass, **no_amount}
                    if tool.rehearsed:
                        found.append((tool, Scope(known)))
                    # What cannot be rehearsed is destructive.
                    if not tool.rehearsed or klass == "destructive":
                        found.append((tool, Scope({**known, "effect": None})))
        return found


def _unknown_argument(tools: list[Tool | None], fields: Reference) -> str:
    known: set[str] = set()
    for tool in tools:
        listed = references.arguments_beside(tool, fields) if tool else None
        if listed is None or fields[-1] in listed:
            return ""
        known.update(listed)
    name = ".".join(fields)
    return f"no tool that it can match has the argument {name!r}{nearest(fields[-1], known)}"
