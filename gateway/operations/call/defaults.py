"""A contract's defaults and injected values, added to arguments or taken out again."""

import copy
from collections.abc import Mapping
from typing import Any

from approvals.places import Place, named
from approvals.preview.values import same
from approvals.types import Json
from gateway.catalog.tools import Tool
from gateway.config.expressions import Scope
from gateway.policy import values


def with_defaults(tool: Tool, who: Json, arguments: Json) -> tuple[Json, list[Place]]:
    omitted = {
        p: value for p, value in tool.defaults.items() if p[-1] not in holder_of(arguments, p)
    }
    return _filled(arguments, omitted, who), list(omitted)


def without_defaults(request: Json, changes: Json) -> Json:
    """A frozen request's arguments with these changes, for another pass through the gate.

    A default that is left as it was goes, so that it is worked out and marked again.
    """
    asked: Json = request["asked"]
    edited = {**asked, **changes}
    places = [named(name, asked) for name in request["defaulted"]]
    untouched = [
        place
        for place in places
        if same(holder_of(asked, place).get(place[-1]), holder_of(edited, place).get(place[-1]))
    ]
    return without(edited, untouched)


def with_injections(tool: Tool, who: Json, arguments: Json) -> Json:
    injections = dict(tool.injections)
    if tool.contract.idempotency and tool.contract.idempotency.argument:
        injections[(tool.contract.idempotency.argument,)] = "${{ operation.id }}"
    return _filled(arguments, injections, who)


def with_pins(pins: Json, arguments: Json, scope: Scope) -> Json | None:
    """None if the agent gave one of them another value. Raises ExpressionError."""
    pinned = copy.deepcopy(arguments) if pins else arguments
    for name, template in pins.items():
        *parents, last = named(name, arguments)
        holder, value = pinned, scope.render(template)
        for parent in parents:
            holder = holder.setdefault(parent, {})
        if value is None or holder.get(last) not in (None, value):
            return None
        holder[last] = value
    return pinned


def _filled(arguments: Json, templates: Mapping[Place, Any], who: Json) -> Json:
    if not templates:
        return arguments
    scope, filled = Scope({**who, "args": arguments}), copy.deepcopy(arguments)
    for place, template in templates.items():
        holder = filled
        for depth, parent in enumerate(place[:-1], 1):
            if holder.get(parent) is None:
                holder[parent] = {}
            if not isinstance(holder := holder[parent], dict):
                raise values.invalid(place[:depth], "must be an object")
        holder[place[-1]] = scope.render(template)
    return filled


def holder_of(arguments: Json, place: Place) -> Json:
    """The object in which a place lies; an empty one if there is none."""
    for parent in place[:-1]:
        inner = arguments.get(parent)
        arguments = inner if isinstance(inner, dict) else {}
    return arguments


def without(arguments: Json, places: list[Place]) -> Json:
    arguments = copy.deepcopy(arguments) if places else arguments
    for place in places:
        holder_of(arguments, place).pop(place[-1], None)
    return arguments
