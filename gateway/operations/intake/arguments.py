"""From the arguments that came to the arguments that will be sent."""

from collections.abc import Callable, Sequence
from typing import Any

from django.conf import settings

from approvals.types import Json
from gateway import packs
from gateway.catalog import conversion
from gateway.catalog.publishing import OUR_ARGUMENTS
from gateway.catalog.rulebook import Rulebook
from gateway.catalog.tools import Tool
from gateway.operations.call import defaults, references
from gateway.operations.call.incoming import Call
from gateway.policy import restrict, values
from gateway.policy.refusals import Code, Refusal, forbidden

from . import raw_requests

# Past this many changes, only the arguments that hold them are noted.
MOST_NOTES = 200


class Again(Call):
    """A stored call, perhaps edited, on another pass. Its long integers are numbers by now."""


def check(call: Call) -> None:
    if not isinstance(call.given, dict):
        raise values.invalid((), "must be an object")
    given = under_own_names(call.tool, call.given)
    if not _is_ours(call):
        kept = without_additions(call.book, call.tool, given)
        _note(call, "dropped", [(name,) for name in given if name not in kept])
        given = kept
    exact = isinstance(call, Again) or _is_ours(call) or call.caller.in_browser
    values.check(given, call.book.document.limits.depth, exact=exact)
    if call.tool.can_write:
        call.key, call.reason = (_ours(given, name) for name in OUR_ARGUMENTS)
    if call.tool.is_raw:
        # A raw request becomes the typed tool's call here, and is that call from now on.
        given = _converting_if_refused(call, given, raw_requests.resolve)
    call.asked = _converting_if_refused(call, given, _admitted)


def under_own_names(tool: Tool, given: Json) -> Json:
    """A copy, with the target's own name for each argument that is published under another."""
    given = dict(given)
    for own, published in tool.argument_names.items():
        if published in given:
            if own in given:
                raise values.invalid((published,), "is given twice, under both of its names")
            given[own] = given.pop(published)
    return given


def without_additions(book: Rulebook, tool: Tool, given: Json) -> Json:
    """Without what an admin has said to drop, unless this tool takes an argument of that name."""
    named = tool.settings.drop_arguments if tool.target else book.droppable
    dropped = {name for name in named if name not in tool.fields or (name,) in tool.hidden}
    dropped -= OUR_ARGUMENTS.keys() if tool.can_write else set()
    return {name: value for name, value in given.items() if name not in dropped}


def _is_ours(call: Call) -> bool:
    """An undo, or a step at its turn: its values come from a target, and not from a model."""
    return bool(call.undo_of or call.restoring or call.step)


def _converting_if_refused(call: Call, given: Json, step: Callable[[Call, Json], Json]) -> Json:
    """As they came first, since a pack may accept spellings that the schema does not."""
    tool = call.tool
    try:
        return step(call, given)
    except Refusal as refusal:
        converted = conversion.convert(
            tool.asked_checker,
            given,
            unknown=[each.path for each in call.references],
            # To leave out a null from a target would run a wider call than the one approved.
            omitting=not _is_ours(call),
        )
        if converted.too_large:
            limit = f"more than {conversion.MOST_VALUES:,} values"
            refusal.reason += f" (In a call of {limit}, no text is converted and no null left out.)"
        if converted.arguments is given:
            raise
    values.check(converted.arguments, call.book.document.limits.depth, exact=True)
    _note(call, "text", converted.texts)
    _note(call, "not_given", converted.not_given)
    call.tool, call.unprepared = tool, False
    return step(call, converted.arguments)


def _note(call: Call, how: str, places: Sequence[tuple[str | int, ...]]) -> None:
    """Never the value, which may be sensitive."""
    if len(places) > MOST_NOTES:
        inside = dict.fromkeys(place[:1] for place in places if len(place) > 1)
        call.converted += [{"place": list(place), "how": "text"} for place in inside]
        places = [place for place in places if len(place) == 1]
    call.converted += [{"place": list(place), "how": how} for place in places]


def _admitted(call: Call, given: Json) -> Json:
    raw_requests.check(call, given)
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
    return given


def complete(call: Call) -> None:
    """Apply defaults and injection, and freeze the result in its canonical form."""
    tool, checked = call.tool, call.asked
    call.asked, omitted = defaults.with_defaults(tool, call.who, checked)
    # A default made from the operation's id would make every retry look like a new call.
    anonymous = {**call.who, "operation": {"id": ""}}
    identity = defaults.with_defaults(tool, anonymous, checked)[0] if omitted else checked
    call.identity = _canonical(identity)
    call.defaulted = [".".join(place) for place in omitted]
    call.arguments = defaults.with_injections(tool, call.who, call.asked)
    if call.arguments is not checked or tool.asked_checker is not tool.sent_checker:
        call.arguments = conversion.with_long_integers(tool.sent_checker, call.arguments)
        values.check(call.arguments, call.book.document.limits.depth, exact=True)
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
