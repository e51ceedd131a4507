"""From the arguments that came to the arguments that will be sent."""

import copy
from collections.abc import Mapping
from typing import Any

from django.conf import settings

from approvals.places import Place, named
from approvals.preview.values import same
from gateway import packs
from gateway.catalog.publishing import OUR_ARGUMENTS
from gateway.catalog.tools import Tool
from gateway.config.expressions import Scope
from gateway.policy import restrict, values
from gateway.policy.refusals import Refusal, forbidden

from . import raw
from .calls import Call, Json


def check(call: Call) -> None:
    if not isinstance(call.given, dict):
        raise values.invalid((), "must be an object")
    values.check(call.given, call.book.document.limits.depth)
    given = dict(call.given)
    if call.tool.can_write:
        call.key, call.reason = (_ours(given, name) for name in OUR_ARGUMENTS)
    # A raw request becomes the typed tool's call here, and is that call from now on.
    given = raw.follow(call, given)
    given = _in_the_packs_spelling(call.tool, given)
    for place in call.tool.hidden:
        if place[-1] in _holder(given, place):
            raise values.invalid(place, "is not a field of this tool")
    # A null would reach the target, whose own default may be the unsafe one.
    omitted = [
        place for place in call.tool.defaults if _holder(given, place).get(place[-1]) is None
    ]
    given = _without(given, omitted)
    call.tool.asked_checker.check(given)
    call.asked = given


def complete(call: Call) -> None:
    """Apply defaults and injection, and freeze the result in its canonical form."""
    tool, checked = call.tool, call.asked
    call.asked, omitted = with_defaults(tool, call.who, checked)
    # A default made from the operation's id would make every retry look like a new call.
    anonymous = {**call.who, "operation": {"id": ""}}
    call.identity = with_defaults(tool, anonymous, checked)[0] if omitted else checked
    call.defaulted = [".".join(place) for place in omitted]
    call.arguments = with_injections(tool, call.who, call.asked)
    if call.arguments is not checked:
        values.check(call.arguments, call.book.document.limits.depth)
        tool.sent_checker.check(call.arguments)
    call.arguments = _canonical(call.arguments)
    restrict.check(tool.contract.restrict, call.arguments)


def with_defaults(tool: Tool, who: Json, arguments: Json) -> tuple[Json, list[Place]]:
    omitted = {p: value for p, value in tool.defaults.items() if p[-1] not in _holder(arguments, p)}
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
        if same(_holder(asked, place).get(place[-1]), _holder(edited, place).get(place[-1]))
    ]
    return _without(edited, untouched)


def with_injections(tool: Tool, who: Json, arguments: Json) -> Json:
    injections = dict(tool.injections)
    if tool.contract.idempotency and tool.contract.idempotency.argument:
        injections[(tool.contract.idempotency.argument,)] = "${{ operation.id }}"
    return _filled(arguments, injections, who)


def _canonical(value: Any) -> Any:
    """As it reads back from canonical JSON, where 5.0 is 5: rules see what the target will."""
    if isinstance(value, dict):
        return {key: _canonical(value[key]) for key in sorted(value)}
    if isinstance(value, list):
        return [_canonical(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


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


def _holder(arguments: Json, place: Place) -> Json:
    """The object in which a place lies; an empty one if there is none."""
    for parent in place[:-1]:
        inner = arguments.get(parent)
        arguments = inner if isinstance(inner, dict) else {}
    return arguments


def _without(arguments: Json, places: list[Place]) -> Json:
    arguments = copy.deepcopy(arguments) if places else arguments
    for place in places:
        _holder(arguments, place).pop(place[-1], None)
    return arguments


def _ours(given: Json, name: str) -> str | None:
    value, longest = given.pop(name, None), OUR_ARGUMENTS[name]["maxLength"]
    if value is not None and not (isinstance(value, str) and len(value) <= longest):
        raise values.invalid((name,), f"must be text of at most {longest} characters")
    return value or None


def _in_the_packs_spelling(tool: Tool, given: Json) -> Json:
    if tool.settings.pack is None:
        return given
    private = (settings.DATA_DIR, settings.KEYRING.path)
    context = packs.Context(tuple(tool.settings.command or ()), private)
    try:
        return packs.prepare(tool.settings.pack, tool.name, given, context)
    except packs.OffLimits:
        raise forbidden() from None
    except packs.Unacceptable as error:
        raise Refusal(error.code, str(error)) from None
