"""The next page that a `Link` header names (RFC 8288), as arguments of the same tool.

Only its query is read. The agent calls again, through the gate, so a link leads nowhere new.
"""

import re
from collections.abc import Mapping
from urllib.parse import parse_qs, urlsplit

from approvals.types import Json

from . import routing, styles

_LINK = re.compile(r'<([^<>]*)>((?:[^",<]|"[^"]*")*)')
_PARAMETER = re.compile(r';\s*([\w*-]+)\s*=\s*(?:"([^"]*)"|([^;\s]*))')


def following(headers: Mapping[str, str], target: str, binding: Json, schema: Json) -> Json | None:
    """`arguments` are those that change. `missing` are parameters that the tool does not take."""
    if (link := _next(headers)) is None:
        return None
    try:
        sent, wanted = (parse_qs(urlsplit(url).query, True) for url in (target, link))
    except ValueError:
        return None
    wanted = {n: v for n, v in wanted.items() if n.lower() not in binding.get("credentials", ())}
    if "routes" in binding:
        query = {name: _one_or_all(values) for name, values in wanted.items()}
        return {"arguments": {"query": query} if query and wanted != sent else {}, "missing": []}
    declared = {each["name"]: (key, each) for key, each in binding.get("query", {}).items()}
    arguments, missing = {}, []
    for name, values in wanted.items():
        if sent.get(name) == values:
            continue
        if name in declared:
            key, how = declared[name]
            inner, value = schema["properties"][key], _one_or_all(values)
            arguments[key] = routing.typed(value, inner, schema, how.get("separator"))
        elif (deep := _within(name, declared)) and len(values) == 1:
            key, field = deep
            inner = routing.field_of(schema["properties"][key], field, schema)
            arguments.setdefault(key, {})[field] = routing.typed(values[0], inner, schema)
        else:
            missing.append(name[:80])
    return {"arguments": arguments, "missing": missing[:10]}


def in_words(page: Json) -> str:
    if not page["arguments"]:
        return "There is a next page, but this tool has no argument that asks for it."
    changed = styles.as_json(page["arguments"])
    words = f"There is a next page. Call again with these arguments changed: {changed}"
    if page["missing"]:
        words += f" (its link also has {', '.join(page['missing'])}, which this tool does not take)"
    return words


def _next(headers: Mapping[str, str]) -> str | None:
    written = ",".join(value for name, value in headers.items() if name.lower() == "link")
    for link, rest in _LINK.findall(written):
        relations = [a or b for name, a, b in _PARAMETER.findall(rest) if name.lower() == "rel"]
        if relations and "next" in relations[0].lower().split():
            return str(link)
    return None


def _within(name: str, declared: Mapping[str, tuple[str, Json]]) -> tuple[str, str] | None:
    """`page[number]` is the field `number` of the argument for `page`."""
    if (found := re.fullmatch(r"([^\[\]]+)\[([^\[\]]+)\]", name)) and found[1] in declared:
        key, how = declared[found[1]]
        return (key, found[2]) if how.get("deep") or how.get("style") == "deep" else None
    return None


def _one_or_all(values: list[str]) -> str | list[str]:
    return values[0] if len(values) == 1 else values
