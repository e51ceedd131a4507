"""What a call touches, and how much it matters. Only the contract says."""

import posixpath
import re
from typing import Any

from gateway.config.expressions import ExpressionError
from gateway.config.fields import CLASSES
from gateway.operations.call.incoming import Call
from gateway.policy import grants
from gateway.policy.refusals import Code, Refusal, forbidden


def find_resources(call: Call) -> None:
    template = call.tool.contract.resource
    if template in (None, "none"):
        call.resources = grants.NOTHING if template else grants.UNKNOWN
        return
    call.resources = named = _names(call.scope.render(template))
    if call.references and named:
        # One that depends on an earlier step's result is checked when that is known.
        others = _names(call.other_scope.render(template))
        call.resources = [name for name in named if name in others] or grants.NOTHING


def _names(found: Any) -> list[str]:
    items = found if isinstance(found, list) else [found]
    flat = [each for item in items for each in (item if isinstance(item, list) else [item])]
    return list(dict.fromkeys(map(resource_name, flat)))


def classify(call: Call) -> None:
    contract, scope = call.tool.contract, call.scope
    klass = scope.render(contract.class_)
    if klass not in CLASSES:
        raise ExpressionError("`class` did not give one of the four classes")
    call.klass = klass
    if contract.amount and (minor := scope.render(contract.amount.minor)) is not None:
        call.amount = _amount(minor, scope.render(contract.amount.currency))


def resource_name(resource: Any) -> str:
    if type(resource) not in (str, int) or resource == "":
        raise Refusal(Code.INVALID_ARGUMENTS, "The call does not say which resource it is about.")
    name = str(resource)
    if name.startswith("/"):
        return "/" + posixpath.normpath(name).lstrip("/")
    # Where this leads depends on the target, and a glob would match its beginning.
    if ".." in re.split(r"[/\\]", name):
        raise forbidden()
    return name


def _amount(minor: Any, currency: Any) -> dict[str, Any]:
    if type(minor) not in (int, float) or minor != int(minor) or minor < 0:
        raise Refusal(
            Code.INVALID_ARGUMENTS, "The amount must be a whole number, and not negative."
        )
    if minor >= 2**53:  # The audit and the budgets hold no more.
        raise Refusal(Code.INVALID_ARGUMENTS, "The amount must be below 2^53.")
    if not (isinstance(currency, str) and re.fullmatch("[A-Za-z]{3}", currency)):
        raise Refusal(Code.INVALID_ARGUMENTS, "The currency must be a code such as EUR.")
    return {"minor": int(minor), "currency": currency.upper()}
