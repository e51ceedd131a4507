"""From the arguments that came to the arguments that will be sent."""

from typing import Any

from django.conf import settings

from approvals.types import Json
from gateway import packs
from gateway.catalog.publishing import OUR_ARGUMENTS
from gateway.catalog.tools import Tool
from gateway.operations.call import defaults, references
from gateway.operations.call.incoming import Call
from gateway.policy import restrict, values
from gateway.policy.refusals import Code, Refusal, forbidden

from . import raw_requests


def check(call: Call) -> None:
    if not isinstance(call.given, dict):
        raise values.invalid((), "must be an object")
    values.check(call.given, call.book.document.limits.depth)
    given = dict(call.given)
    if call.tool.can_write:
        call.key, call.reason = (_ours(given, name) for name in OUR_ARGUMENTS)
    # A raw request becomes the typed tool's call here, and is that call from now on.
    given = raw_requests.follow(call, given)
    given = _prepared(call, given)
    for place in call.tool.hidden:
        if place[-1] in defaults.holder_of(given, place):
            raise values.invalid(place, "is not a field of this tool")
    # A null would reach the target, whose own default may be the unsafe one.
    omitted = [
        place
        for place in call.tool.defaults
        if defaults.holder_of(given, place).get(place[-1]) is None
    ]
    given = defaults.without(given, omitted)
    call.tool.asked_checker.check(given, [each.path for each in call.references])
    call.asked = given


def complete(call: Call) -> None:
    """Apply defaults and injection, and freeze the result in its canonical form."""
    tool, checked = call.tool, call.asked
    call.asked, omitted = defaults.with_defaults(tool, call.who, checked)
    # A default made from the operation's id would make every retry look like a new call.
    anonymous = {**call.who, "operation": {"id": ""}}
    call.identity = defaults.with_defaults(tool, anonymous, checked)[0] if omitted else checked
    call.defaulted = [".".join(place) for place in omitted]
    call.arguments = defaults.with_injections(tool, call.who, call.asked)
    if call.arguments is not checked:
        values.check(call.arguments, call.book.document.limits.depth)
        tool.sent_checker.check(call.arguments, [each.path for each in call.references])
    call.arguments = _canonical(call.arguments)
    restrict.check(tool.contract.restrict, call.arguments)


def _canonical(value: Any) -> Any:
    """As it reads back from canonical JSON, where 5.0 is 5: rules see what the target will."""
    if isinstance(value, dict):
        return {key: _canonical(value[key]) for key in sorted(value)}
    if isinstance(value, list):
        return [_canonical(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _ours(given: Json, name: str) -> str | None:
    value, longest = given.pop(name, None), OUR_ARGUMENTS[name]["maxLength"]
    if value is not None and not (isinstance(value, str) and len(value) <= longest):
        raise values.invalid((name,), f"must be text of at most {longest} characters")
    return value or None


def _prepared(call: Call, given: Json) -> Json:
    """The pack may object to a stand-in. Then nothing is read until the real value comes."""
    try:
        prepared = _in_the_packs_spelling(call.tool, given)
    except Refusal as refusal:
        if not call.references or refusal.code != Code.INVALID_ARGUMENTS:
            raise
        call.unprepared, prepared = True, given
    for reference in call.references:
        try:
            references.at(prepared, reference.path)
        except LookupError:
            raise values.invalid(reference.path, "must be literal for this tool") from None
    return prepared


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
        raise Refusal(Code(error.code), str(error)) from None
