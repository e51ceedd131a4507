"""One pinned tool with its contract, ready for the gate."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from approvals.places import Place, leaves, named
from approvals.types import Json
from gateway import packs
from gateway.config import consistency, expressions
from gateway.config.contracts import Contract
from gateway.config.fields import CLASSES
from gateway.config.targets import Target
from gateway.connectors.base import DERIVED_CONTRACT, HTTP_BINDING, TOOLS_CALL
from gateway.connectors.registry import KINDS
from gateway.connectors.rehearsals import ASKS

from . import composition, contract_hash, pins, publishing
from .schemas import Checker, Unenforceable

# They change no call, so writing them voids no waiting request.
_ONLY_FOR_THE_LIST = {"publish_as", "long_integers"}


@dataclass(frozen=True, eq=False)
class Tool:
    """Its parts are worked out on first use, so that a thousand tools cost nothing to load."""

    target: str
    settings: Target
    definition: Json
    method: ClassVar[str] = TOOLS_CALL

    @property
    def name(self) -> str:
        return str(self.definition["name"])

    @cached_property
    def published_name(self) -> str:
        prefix = self.settings.prefix_for(self.target)
        return self.contract.publish_as or publishing.tool_name(prefix, self.name)

    @property
    def first_name(self) -> str:
        """As the first releases published it."""
        return publishing.name(self.settings.prefix_for(self.target), self.name)

    @property
    def earlier_names(self) -> set[str]:
        """What it was called before it was renamed, by an admin or by an upgrade."""
        usual = publishing.tool_name(self.settings.prefix_for(self.target), self.name)
        return {self.first_name, usual} - {self.published_name}

    @cached_property
    def contract(self) -> Contract:
        # Only our own importer derives contracts. What an MCP server says of itself never counts.
        return consistency.laid_over(self.settings, self.name, self._imported.get(DERIVED_CONTRACT))

    @cached_property
    def definition_hash(self) -> str:
        return pins.hash_of(self.definition)

    @cached_property
    def contract_hash(self) -> str:
        """It covers the address too: the same call to another server is another call."""
        contract = self.contract
        if _ONLY_FOR_THE_LIST & contract.model_fields_set:
            declared = contract.declared().items()
            contract = Contract.model_validate(
                {k: v for k, v in declared if k not in _ONLY_FOR_THE_LIST}
            )
        return contract_hash.of(contract, self.settings)

    @property
    def classes(self) -> tuple[str, ...]:
        """The classes that a call may turn out to have."""
        if self.rehearsed:
            raised = ("operate",) if self.may_turn_out_to_operate else ()
            return tuple(dict.fromkeys((self.contract.class_, *raised, "destructive")))
        fixed = self.contract.class_ in CLASSES and not self.is_raw
        return (self.contract.class_,) if fixed else CLASSES

    @property
    def may_turn_out_to_operate(self) -> bool:
        """A `write` whose target may find that a call's class is `operate`."""
        kind = KINDS[self.settings.kind]
        return self.rehearsed and kind.operates and self.contract.class_ == "write"

    @property
    def resources_in_parts(self) -> bool:
        return KINDS[self.settings.kind].resources_in_parts

    @property
    def binding(self) -> Json:
        """How it becomes an HTTP request. Empty unless it was pinned from an `http` target."""
        binding: Json = self._imported.get(HTTP_BINDING, {})
        return binding

    @property
    def is_raw(self) -> bool:
        """The `request` tool of an HTTP target, whose calls may turn out to be any other's."""
        return "routes" in self.binding

    @cached_property
    def reader(self) -> str | None:
        """Where only the target can tell a call's resources: the tool that reads those."""
        name: str | None = self._imported.get(ASKS, {}).get("reader")
        return name

    @property
    def rehearsed(self) -> bool:
        """Its calls are rehearsed, where that is safe, and run guarded."""
        return self.reader is not None and self.can_write

    @property
    def can_write(self) -> bool:
        return self.contract.class_ != "read"

    @cached_property
    def classified_by_state(self) -> bool:
        declared = self.contract.declared()
        return expressions.mentions([declared.get("class"), declared.get("amount")], "before")

    @cached_property
    def defaults(self) -> dict[Place, Any]:
        return dict(self._places(self.contract.defaults, deep=True))

    @cached_property
    def injections(self) -> dict[Place, Any]:
        return dict(self._places(self.contract.inject, deep=False))

    @cached_property
    def hidden(self) -> list[Place]:
        """What only we set. A nested injection may instead build on what the agent sent."""
        key = self.contract.idempotency and self.contract.idempotency.argument
        return ([(key,)] if key else []) + [
            place
            for place, template in self.injections.items()
            if len(place) == 1 or not expressions.mentions(template, "args")
        ]

    @cached_property
    def asked_checker(self) -> Checker:
        if not self.defaults and not self.hidden:
            return self.sent_checker
        schema = self.sent_checker.schema
        return Checker(publishing.asked_schema(schema, optional=self.defaults, hidden=self.hidden))

    @cached_property
    def sent_checker(self) -> Checker:
        schema = self.definition.get("inputSchema")
        if not isinstance(schema, dict) or schema.get("type", "object") != "object":
            raise Unenforceable("its input schema does not describe an object")
        return Checker(schema)

    @cached_property
    def disabled(self) -> str:
        """Why the tool cannot be served, if so: its pack is unusable, or its own schema is."""
        if fault := packs.fault(self.settings.pack):
            return fault
        try:
            self.asked_checker  # noqa: B018 - building it is the test
        except Unenforceable as error:
            return str(error)
        return ""

    @cached_property
    def argument_names(self) -> dict[str, str]:
        """From the target's own name to the published one, where they differ."""
        return publishing.argument_names(self.sent_checker.schema)

    @cached_property
    def fields(self) -> frozenset[str]:
        """The arguments that its schema declares, in any of its parts."""
        return frozenset(composition.field_names(self.sent_checker.schema))

    @cached_property
    def published(self) -> Json:
        return publishing.definition(
            self.definition,
            self.published_name,
            self.asked_checker.schema,
            can_write=self.can_write,
            renamed=self.argument_names,
            long=[named(name, self.fields) for name in self.contract.long_integers],
        )

    @property
    def _imported(self) -> Json:
        """A pin outlives a change of the target's kind, so an `http` target may lack this."""
        ours = KINDS[self.settings.kind].own_definitions
        return (self.definition.get("_meta") or {}) if ours else {}

    def _places(self, values: Json, *, deep: bool) -> Iterator[tuple[Place, Any]]:
        for key, value in values.items():
            place = named(key, self.fields)
            if deep or (key == "body" and self.settings.kind == "http"):
                yield from leaves({place[-1]: value}, place[:-1])
            else:
                yield place, value
