"""One spelling for a request that protobuf's JSON lets be written in many.

Field names come in camelCase or snake_case, enums by name or number, 64-bit integers as numbers
or text, and null means absent. What is left after this is what is classified, shown and sent.
"""

import re
from decimal import Decimal
from typing import Any

from approvals.types import Json
from gateway.packs import Context, OffLimits, Unacceptable

from . import masks
from .changes import COLLECTIONS, KINDS_BY_FIELD, KINDS_BY_TOOL, MUTATES, changes

MAX_OPERATIONS = 200

_STATUSES = ("UNSPECIFIED", "UNKNOWN", "ENABLED", "PAUSED", "REMOVED")
_AMOUNTS = ("amountMicros", "totalAmountMicros")
_NEVER_CLEARED = ("name", "status", "campaignBudget", *_AMOUNTS)
_NUMBER = re.compile(r"[+-]?[0-9]{1,20}(\.[0-9]{1,20})?([eE][+-]?[0-9]{1,2})?")


def prepare(tool: str, arguments: Json, context: Context) -> Json:
    if tool not in (*MUTATES, "search"):
        return arguments
    customer = _customer(arguments.get("customer_id"), "customer_id")
    body = _object(_camel_keys(arguments.get("body"), "body"), "body")
    if _customer(body.pop("customerId", customer), "body.customerId") != customer:
        raise OffLimits("body.customerId names another customer than customer_id")
    arguments = arguments | {"customer_id": customer, "body": body}
    if tool == "search":
        return arguments
    name = "mutateOperations" if tool == "mutate" else "operations"
    listed = body.get(name)
    if not isinstance(listed, list) or not 0 < len(listed) <= MAX_OPERATIONS:
        raise Unacceptable(f"body.{name}: give a list of 1 to {MAX_OPERATIONS} operations")
    for index, item in enumerate(listed):
        where = f"body.{name}[{index}]"
        if tool != "mutate":
            _operation(KINDS_BY_TOOL[tool], _object(item, where), customer, where)
        elif len(_object(item, where)) != 1:
            raise Unacceptable(f"{where}: must hold exactly one operation")
        for field in item.keys() & KINDS_BY_FIELD if tool == "mutate" else ():
            _operation(KINDS_BY_FIELD[field], _object(item[field], where), customer, where)
    _refuse_repeats(tool, arguments)
    return arguments


def _operation(kind: str, operation: Json, customer: str, where: str) -> None:
    verbs = operation.keys() & {"create", "update", "remove"}
    if len(verbs) != 1:
        raise Unacceptable(f"{where}: give exactly one of create, update and remove")
    verb = verbs.pop()
    mask, where = operation.pop("updateMask", None), f"{where}.{verb}"
    if verb == "remove":
        _check_name(operation[verb], kind, customer, where)
        return
    fields = _object(operation[verb], where)
    if verb == "update" or "resourceName" in fields:
        name = fields.get("resourceName")
        _check_name(name, kind, customer, f"{where}.resourceName", new=verb == "create")
    if kind == "budget":
        _budget(fields, where)
    else:
        _campaign(fields, verb, customer, where)
    if verb == "update":
        operation["updateMask"] = _mask(mask, fields, where)


def _campaign(fields: Json, verb: str, customer: str, where: str) -> None:
    if "campaignBudget" in fields:
        budget = fields["campaignBudget"]
        _check_name(budget, "budget", customer, f"{where}.campaignBudget", new=None)
    if verb == "update" and "status" not in fields:
        return
    status = fields.get("status", 0)
    if (number := _integer(status)) in range(len(_STATUSES)):
        status = _STATUSES[number or 0]
    status = status.upper() if isinstance(status, str) else None
    # Google would make it ENABLED.
    if status == "UNSPECIFIED" and verb == "create":
        status = "PAUSED"
    if status not in _STATUSES[2:]:
        raise Unacceptable(f"{where}.status: must be ENABLED, PAUSED or REMOVED")
    fields["status"] = status


def _budget(fields: Json, where: str) -> None:
    if "status" in fields:
        raise Unacceptable(f"{where}.status: a budget's status cannot be set")
    if all(name in fields for name in _AMOUNTS):
        raise Unacceptable(f"{where}: give amountMicros or totalAmountMicros, not both")
    for name in fields.keys() & _AMOUNTS:
        micros = _integer(fields[name])
        if micros is None or not 0 < micros < 2**53:
            raise Unacceptable(f"{where}.{name}: must be a whole number of micros above 0")
        fields[name] = str(micros)


def _mask(mask: Any, fields: Json, where: str) -> str:
    """Google changes what the mask names and ignores the rest, so the two must agree."""
    if mask is None:
        given = None
    elif isinstance(mask, str):
        steps = [path.strip().split(".") for path in mask.split(",")]
        given = {".".join(_camel(step, f"{where}Mask") for step in path) for path in steps}
    else:
        raise Unacceptable(f"{where}Mask: must be one text, such as 'status,name'")
    paths = masks.paths(given, fields, where)
    named = {path.partition(".")[0] for path in paths}
    if cleared := sorted(named.intersection(_NEVER_CLEARED) - fields.keys()):
        raise Unacceptable(f"{where}.{cleared[0]}: is in updateMask, but has no value")
    if not paths:
        raise Unacceptable(f"{where}: changes nothing")
    return ",".join(sorted(paths))


def _refuse_repeats(tool: str, arguments: Json) -> None:
    """With two operations on one thing, their order would decide what the mutate does."""
    seen = set()
    for change in changes(tool, arguments):
        if change.id and (change.kind, change.id) in seen:
            raise Unacceptable(f"{change.kind} {change.id} appears in two operations")
        seen.add((change.kind, change.id))


def _check_name(name: Any, kind: str, customer: str, where: str, new: bool | None = False) -> None:
    """A negative id stands for something that the same mutate creates."""
    sign = {True: "-", False: "", None: "-?"}[new]
    pattern = rf"customers/([0-9]+)/{COLLECTIONS[kind]}/{sign}[1-9][0-9]{{0,18}}"
    if not (match := isinstance(name, str) and re.fullmatch(pattern, name)):
        example = f"customers/{customer}/{COLLECTIONS[kind]}/{'-1' if new else '123'}"
        raise Unacceptable(f"{where}: must be a resource name such as {example}")
    if match[1] != customer:
        raise OffLimits(f"{where} names another customer than customer_id")


def _customer(value: Any, where: str) -> str:
    digits = str(value).replace("-", "") if type(value) in (str, int) else ""
    if not re.fullmatch(r"[1-9][0-9]{0,18}", digits):
        raise Unacceptable(f"{where}: must be a customer id, such as 1234567890")
    return digits


def _integer(value: Any) -> int | None:
    if isinstance(value, bool) or not _NUMBER.fullmatch(str(value)):
        return None
    number = Decimal(str(value))
    return int(number) if number == number.to_integral_value() else None


def _object(value: Any, where: str) -> Json:
    if not isinstance(value, dict):
        raise Unacceptable(f"{where}: must be an object")
    return value


def _camel_keys(value: Any, where: str) -> Any:
    if isinstance(value, list):
        return [_camel_keys(item, where) for item in value]
    if not isinstance(value, dict):
        return value
    found = {}
    for key, item in value.items():
        if (name := _camel(key, where)) in found:
            raise Unacceptable(f"{where}.{name}: is given twice, in two spellings")
        found[name] = _camel_keys(item, f"{where}.{name}")
    return {name: item for name, item in found.items() if item is not None}


def _camel(name: str, where: str) -> str:
    if not re.fullmatch(r"[a-z][A-Za-z0-9_]{0,99}", name):
        raise Unacceptable(f"{where}: {name[:100]!a} is not the name of a field")
    first, *rest = name.split("_")
    return first + "".join(word[:1].upper() + word[1:] for word in rest)
