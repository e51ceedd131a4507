"""Resources, prompts and completion. Each is dressed as a read tool, and sent to the gate."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, TypeVar
from urllib.parse import unquote

from mcp.shared.uri_template import InvalidUriTemplate, UriTemplate

from approvals.types import Json
from gateway.catalog import publishing
from gateway.catalog.rulebook import Rulebook, Served
from gateway.catalog.tools import Tool
from gateway.config.contracts import Contract
from gateway.config.policy import Grant
from gateway.connectors.base import Result
from gateway.identity.callers import Caller
from gateway.operations.call.incoming import Call
from gateway.policy import grants
from gateway.policy.refusals import Code, Refusal

from . import gate

T = TypeVar("T")

_TEXT = {"type": "string"}
_TEXTS = {"type": "object", "additionalProperties": _TEXT}


def _object(required: list[str], **properties: Any) -> Json:
    return {"type": "object", "properties": properties, "required": required}


class _Relayed(Tool):
    """Grants and rules know it by its method, as in `tool == "resources/read"`."""

    resource: ClassVar[str]

    @cached_property
    def contract(self) -> Contract:
        return _read_of(self.resource)


class _Resource(_Relayed):
    method = "resources/read"
    resource = "${{ args.uri }}"


class _Prompt(_Relayed):
    method = "prompts/get"
    resource = "prompt:${{ args.name }}"


class _Completion(_Relayed):
    method = "completion/complete"
    resource = "${{ has(args.ref.uri) ? args.ref.uri : 'prompt:' + args.ref.name }}"


_READING = _object(["uri"], uri=_TEXT)
_COMPLETING = _object(
    ["ref", "argument"],
    ref=_object(["type"], type=_TEXT, name=_TEXT, uri=_TEXT),
    argument=_object(["name", "value"], name=_TEXT, value=_TEXT),
    context=_object([], arguments=_TEXTS),
)


@dataclass(frozen=True)
class Shelf:
    """What one caller may see of the pinned resources and prompts."""

    caller: Caller
    book: Rulebook

    def resources(self) -> list[Json]:
        return [
            resource
            for served in self._relaying("resources", only_open=True)
            for resource in served.pinned.resources
            if self._may(served, _Resource, resource["uri"])
        ]

    def templates(self) -> list[Json]:
        """Those from which a grant of the caller's could be reached."""
        return [
            template
            for served in self._relaying("resources", only_open=True)
            for template in served.pinned.resource_templates
            if self._may(served, _Resource, template["uriTemplate"])
            or self._may_below(served, template["uriTemplate"].partition("{")[0])
        ]

    def prompts(self) -> list[Json]:
        return [
            {**prompt, "name": name}
            for name, served, prompt in self._prompts("prompts", _Prompt)
            if served.open
        ]

    def find_resource(self, uri: str) -> Tool | None:
        owners = [s for s in self._relaying("resources") if self._may(s, _Resource, uri)]
        listed = [s for s in owners if any(r["uri"] == uri for r in s.pinned.resources)]
        served = _only(listed or [s for s in owners if _fits_a_template(s, uri)])
        return _tool(_Resource, served, _READING) if served else None

    def find_prompt(self, name: str, kind: str, way: type[_Relayed]) -> tuple[Served, Json] | None:
        return _only([(s, prompt) for n, s, prompt in self._prompts(kind, way) if n == name])

    def find_template(self, uri: str) -> Served | None:
        return _only(
            [
                served
                for served in self._relaying("completion")
                if self._may(served, _Completion, uri)
                and any(t["uriTemplate"] == uri for t in served.pinned.resource_templates)
            ]
        )

    def _prompts(self, kind: str, way: type[_Relayed]) -> Iterator[tuple[str, Served, Json]]:
        for served in self._relaying(kind):
            settings = served.endpoint.settings
            prefix = settings.prefix_for(served.endpoint.name)
            for prompt in served.pinned.prompts if "prompts" in settings.relay else ():
                if self._may(served, way, f"prompt:{prompt['name']}"):
                    yield publishing.name(prefix, prompt["name"]), served, prompt

    def _relaying(self, kind: str, *, only_open: bool = False) -> list[Served]:
        every = self.book.targets.values()
        return [s for s in every if kind in s.endpoint.settings.relay and (s.open or not only_open)]

    def _may(self, served: Served, way: type[_Relayed], resource: str) -> bool:
        """Only what is listed, and where a call is routed. The gate checks for itself."""
        return grants.cover(self._held(served, way), "read", [resource])

    def _may_below(self, served: Served, start: str) -> bool:
        giving = [grant for grant in self._held(served, _Resource) if "read" in grant.classes]
        return any(glob.startswith(start) for grant in giving for glob in grant.resources)

    def _held(self, served: Served, way: type[_Relayed]) -> list[Grant]:
        if not (self.caller.scoped or "read" in self.caller.classes):
            return []
        return grants.held(self.book.document.grants, self.caller, served.endpoint.name, way.method)


async def shelf(caller: Caller) -> Shelf:
    return Shelf(caller, await gate.book_for(caller))


async def read_resource(caller: Caller, uri: str) -> Result:
    """Like the two below, it raises what `gate.call` raises."""
    return await _ask(
        caller, uri, {"uri": uri}, lambda call: Shelf(caller, call.book).find_resource(uri)
    )


async def get_prompt(caller: Caller, name: str, arguments: Json) -> Result:
    def lookup(call: Call) -> Tool | None:
        if not (found := Shelf(caller, call.book).find_prompt(name, "prompts", _Prompt)):
            return None
        served, prompt = found
        call.given = {"name": prompt["name"], "arguments": arguments}
        return _tool(_Prompt, served, _object([], name=_TEXT, arguments=_arguments_of(prompt)))

    return await _ask(caller, name, None, lookup)


async def complete(caller: Caller, params: Json) -> Result:
    reference = params["ref"]
    is_prompt = reference["type"] == "ref/prompt"
    name = reference["name" if is_prompt else "uri"]

    def lookup(call: Call) -> Tool | None:
        shelf = Shelf(caller, call.book)
        if not is_prompt:
            served, own = shelf.find_template(name), {"uri": name}
        elif found := shelf.find_prompt(name, "completion", _Completion):
            served, own = found[0], {"name": found[1]["name"]}
        else:
            return None
        call.given = {**params, "ref": {"type": reference["type"], **own}}
        return _tool(_Completion, served, _COMPLETING) if served else None

    return await _ask(caller, name, None, lookup)


async def _ask(caller: Caller, name: str, given: Json | None, lookup: gate.Lookup) -> Result:
    result = await gate.call(caller, name, given, lookup=lookup)
    assert isinstance(result, Result)  # the gate files only tool calls
    return result


def _tool(way: type[_Relayed], served: Served, schema: Json) -> Tool:
    # A pack speaks of tools alone.
    settings = served.endpoint.settings.model_copy(update={"pack": None})
    return way(served.endpoint.name, settings, {"name": way.method, "inputSchema": schema})


def _only(candidates: list[T]) -> T | None:
    if len(candidates) > 1:
        raise Refusal(Code.AMBIGUOUS, "More than one target offers this. Tell an admin.")
    return candidates[0] if candidates else None


def _arguments_of(prompt: Json) -> Json:
    listed = prompt.get("arguments")
    declared = [
        argument
        for argument in (listed if isinstance(listed, list) else [])
        if isinstance(argument, dict) and isinstance(argument.get("name"), str)
    ]
    return {
        "type": "object",
        "properties": {argument["name"]: _TEXT for argument in declared},
        "required": list({argument["name"] for argument in declared if argument.get("required")}),
        "additionalProperties": False,
    }


def _fits_a_template(served: Served, uri: str) -> bool:
    parsed = (_parsed(template["uriTemplate"]) for template in served.pinned.resource_templates)
    fits = any(template and template.match(uri) is not None for template in parsed)
    return fits and not _may_climb(uri)


def _may_climb(uri: str) -> bool:
    """Whether a server could read `..` in it, and so leave the prefix that a grant names."""
    for _ in range(3):
        uri = unquote(uri)
    # URL parsers drop tabs and line breaks.
    segments = re.split(r"[/\\?#;=&]", re.sub(r"[\x00-\x20]", "", uri))
    return ".." in segments or unquote(uri) != uri


@functools.lru_cache(maxsize=1024)
def _parsed(template: str) -> UriTemplate | None:
    try:
        return UriTemplate.parse(template)
    except InvalidUriTemplate:
        return None


@functools.cache
def _read_of(resource: str) -> Contract:
    return Contract.model_validate({"class": "read", "resource": resource})
