"""CEL functions behind the contracts that are derived from OpenAPI documents.

`result` and `reply` are as expressions see them. An empty expectation never verifies, so that
is what a change gets when a read could not show all of it.
"""

import json
import re
from datetime import UTC, datetime, timedelta
from itertools import product
from math import prod
from typing import Any
from urllib.parse import unquote, urlsplit

from approvals.types import Json

# Shown beside what changes, so that an approver can tell which object it is.
_LABELS = ("full_name", "login", "name", "title")
_STAMP = re.compile(r"_?(last_)?(updated|modified|changed)(_(at|on|date|time))?|_?etag|_rev")
_SELF_CHANGING = re.compile(
    r"(last|num|cached)_.*|.*_(at|count|counter)|(request|trace|correlation)_id"
    r"|(.*_)?(now|timestamp|uptime|views|hits|visits|nonce|ttl|age_seconds)"
    r"|(server|current)_time|counter|revision|version|created"
    r"|fetched|accessed|served|generated|retrieved|heartbeat|elapsed|reads|ticks?"
)
# How an object that is still shown says that it was deleted. Kubernetes' `deletionTimestamp`, like
# a status of "deleting", says only that it will be.
_DELETED = re.compile(r"_?(is_)?(deleted|removed|trashed)|in_trash")
_DELETED_AT = re.compile(r"(deleted|removed|trashed|discarded)_(at|on|date|time)|date_deleted")
_MOST_RESOURCES = 1000
_CLOCK_SKEW = timedelta(minutes=5)
_INSTANT = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d.*")


def changes_by_itself(name: str) -> bool:
    return _is_stamp(name) or bool(_SELF_CHANGING.fullmatch(_snake(name)))


def _is_stamp(name: str) -> bool:
    """A field that every write changes, whatever was sent for it."""
    return bool(_STAMP.fullmatch(_snake(name)))


def rest_state(result: Json, body: Any, fields: Json) -> Json:
    """What a write would overwrite: the fields that it sends, `also`, and a label."""
    found = result["json"]
    if not isinstance(found, dict) or not isinstance(body, dict | None):
        value = result["text"] if isinstance(body, str) and found != body else found
        return (
            {"exists": True} if value is None else {"exists": True, "value": _as_sent(value, body)}
        )
    sent = _compared(body, fields["skip"])
    found = _unwrapped(found, sent)
    label = [name for name in _LABELS if isinstance(found.get(name), str)][:1]
    context = {
        name: _steady(found[name], fields["skip"])
        for name in (*label, *fields.get("also", ()))
        if name in found and name not in fields["skip"]
    }
    return {"exists": True} | context | (_as_sent(found, sent) if sent else {})


def rest_changed(body: Any, before: Json | None, fields: Json) -> Json:
    before = before or {}
    if not isinstance(body, dict | None):
        return {"value": body}
    # A branch that the read is given, and does not show, says where to write and not what.
    selectors = [name for name in fields.get("selectors", ()) if name not in before]
    sent = _compared(body, [*fields["skip"], *selectors])
    hidden = {*fields["unlike"], *(name for name in fields["unseen"] if name not in before)}
    if hidden & sent.keys():
        return {}
    return {"exists": True} | sent if sent or before.get("exists") is False else {}


def rest_created(body: Any, skip: list[str]) -> Json:
    return {"exists": True} | _compared(body, skip)


def rest_snapshot(result: Json, skip: list[str]) -> Json:
    """What a removal would take away, without the fields that change by themselves."""
    found = result["text"] if result["json"] is None and result["status"] != 204 else result["json"]
    if not isinstance(found, dict):
        return {"exists": True} | ({} if found is None else {"value": _steady(found, skip)})
    found = _unwrapped(found, {})
    steady = _steady(found, [name for name in skip if name != "id"])
    return {name: _label(value) for name, value in steady.items()} | {"exists": True}


def rest_locate(reply: Json, template: str, known: Json) -> Json:
    """The path arguments of what a POST made: from `Location`, else from the reply's fields."""
    made = _unwrapped(reply["json"], {}) if isinstance(reply["json"], dict) else {}
    name = re.findall(r"\{([^{}]+)\}", template)[-1]
    # A `url` may be a bookmark's or a webhook's: it counts only if it spells the whole path.
    url = made.get("url")
    whole = isinstance(url, str) and len(_segments(url)) >= len(template.strip("/").split("/"))
    for link in (reply.get("headers", {}).get("location"), url if whole else None):
        if isinstance(link, str) and (value := _last_segment(link, template)):
            return known | {name: value}
    # The Location of a 202 is often that of a job, whose id may also be some other object's.
    location = reply.get("headers", {}).get("location") if reply.get("status") == 202 else None
    job = _segments(location) if isinstance(location, str) else []
    by_name = {_snake(key): value for key, value in made.items()}
    noun = _snake(name).rpartition("_")[2]
    for key in (_snake(name), "number" if noun == "index" else noun, "id", "slug", "name"):
        if type(by_name.get(key)) in (str, int) and str(by_name[key]) not in job:
            return known | {name: by_name[key]}
    raise ValueError("the reply has neither a Location nor an id")


def rest_removable(result: Json, skip: list[str]) -> Json:
    """The snapshot, with any mark that says that it is deleted already."""
    return rest_snapshot(result, skip) | _deletion_marks(result["json"])


def rest_remains(result: Json, before: Json | None, skip: list[str]) -> Json:
    """After a removal. An object that has since been marked as deleted counts as gone."""
    marks = _deletion_marks(result["json"])
    if marks and before and before.get("exists") is True and not _deletion_marks(before):
        return marks | {"exists": False}
    return rest_removable(result, skip)


def rest_for_good(switches: Json) -> bool:
    """Whether any of these arguments asks for more than a mark of deletion."""
    return any(str(value).lower() not in ("false", "0", "no") for value in switches.values())


def rest_gone(before: Json | None) -> Json:
    return {"exists": False} if before and before.get("exists") is True else {}


def rest_merges(media_type: str, body: Any) -> bool:
    """Whether a patch of this type makes each field what the body says."""
    if "json-patch" in media_type:
        return False
    by_key = "strategic" in media_type or "apply-patch" in media_type
    return not (by_key and _has_lists_or_directives(body))


def rest_picked(arguments: Json, places: dict[str, list[str]]) -> Json:
    """By name, the value at each place that has one."""
    picked = {}
    for name, place in places.items():
        value: Any = arguments
        for key in place:
            value = value.get(key) if isinstance(value, dict) else None
        if value is not None:
            picked[name] = value
    return picked


def rest_resources(template: str, arguments: Json, slashed: list[str]) -> list[str]:
    """A path for each item of a list. A slash stays encoded, so that it begins no other path."""
    choices = []
    for number, part in enumerate(re.split(r"\{([^{}]+)\}", template)):
        value = arguments[part] if number % 2 else part
        items = value if isinstance(value, list) and value else [value]
        texts = [i if isinstance(i, str) else json.dumps(i, ensure_ascii=False) for i in items]
        encode = number % 2 and part in slashed
        choices.append([text.replace("/", "%2F") for text in texts] if encode else texts)
    if prod(map(len, choices)) > _MOST_RESOURCES:
        raise ValueError("the lists name too many resources")
    return ["".join(parts) for parts in product(*choices)]


FUNCTIONS = (
    *(rest_state, rest_changed, rest_created, rest_snapshot, rest_locate),
    *(rest_removable, rest_remains, rest_gone, rest_merges, rest_picked, rest_resources),
    rest_for_good,
)


def _deletion_marks(found: Any) -> Json:
    fields = _unwrapped(found, {}) if isinstance(found, dict) else {}
    return {name: value for name, value in fields.items() if _says_deleted(_snake(name), value)}


def _says_deleted(name: str, value: Any) -> bool:
    if name in ("status", "state"):
        return isinstance(value, str) and value.lower() in ("deleted", "removed", "trashed")
    if not _DELETED_AT.fullmatch(name):
        return value is True and bool(_DELETED.fullmatch(name))
    # The year 1 is Go's "never", and a time to come is a plan.
    if moment := _instant(value):
        value = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    elif type(value) is int and value > 10**11:
        value /= 1000
    return (
        type(value) in (int, float) and 0 < value <= (datetime.now(UTC) + _CLOCK_SKEW).timestamp()
    )


def _has_lists_or_directives(value: Any) -> bool:
    if not isinstance(value, dict):
        return isinstance(value, list)
    return any(key.startswith("$") or _has_lists_or_directives(v) for key, v in value.items())


def _last_segment(link: str, template: str) -> str | None:
    """Only the id is taken from a link, so a target cannot send our read elsewhere."""
    ours, theirs = template.strip("/").split("/"), _segments(link)
    pairs = zip(ours[-2::-1], theirs[-2::-1], strict=False)
    fits = all("{" in wanted or wanted == found for wanted, found in pairs)
    return unquote(theirs[-1]) if fits else None


def _segments(link: str) -> list[str]:
    try:
        return urlsplit(link).path.strip("/").split("/")
    except ValueError:
        return [""]


def _compared(body: Any, skip: list[str]) -> Json:
    fields = body if isinstance(body, dict) else {}
    return {
        name: value for name, value in fields.items() if name not in skip and not _is_stamp(name)
    }


def _unwrapped(found: Json, sent: Json) -> Json:
    wrapped = isinstance(found.get("data"), dict) and "data" not in sent and "id" not in found
    return found["data"] if wrapped and not sent.keys() & found.keys() else found


def _as_sent(found: Any, sent: Any) -> Any:
    """`found`, cut to the shape of `sent`: a reply holds more than the request did."""
    if isinstance(found, dict) and isinstance(sent, dict) and sent:
        present = [name for name in sent if name in found or sent[name] is None]
        return {name: _as_sent(found.get(name), sent[name]) for name in present}
    if isinstance(found, list) and isinstance(sent, list) and len(found) == len(sent):
        return [_as_sent(*pair) for pair in zip(found, sent, strict=True)]
    if (instant := _instant(sent)) and instant == _instant(found):
        return sent
    return _steady(found, []) if isinstance(found, dict | list) and found != sent else found


def _steady(value: Any, skip: list[str]) -> Any:
    if isinstance(value, list):
        return [_steady(item, skip) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        name: _steady(item, skip)
        for name, item in value.items()
        if name not in skip and not changes_by_itself(name)
    }


def _label(value: Any) -> Any:
    """Another object, embedded in this one, has a life of its own."""
    if isinstance(value, dict) and "id" in value:
        return next((value[name] for name in _LABELS if value.get(name)), value["id"])
    return value


def _instant(value: Any) -> datetime | None:
    try:
        return datetime.fromisoformat(value) if _INSTANT.fullmatch(value) else None
    except (TypeError, ValueError):
        return None


def _snake(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|-", "_", name).lower()
