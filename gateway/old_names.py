"""Python names of earlier releases, which keep working. Nothing in the project uses them."""

import importlib
import pkgutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any, TypeVar

T = TypeVar("T")

# `module` or `module:name`, as it was and as it is. A leading dot stands for gateway.operations.
MOVED = {
    ".access": ".checks.visibility",
    ".administration": ".control.administration",
    ".amending": ".setup.yaml_edits",
    ".arguments": ".intake.arguments",
    ".audit_filters": ".reports.audit_filters",
    ".authentication": ".intake.authentication",
    ".authority": ".checks.revalidation",
    ".ballots": ".checks.voters",
    ".budgets": ".intake.budgets",
    ".calls": ".call.incoming",
    ".classification": ".intake.classification",
    ".configuration": ".setup.configuration",
    ".connecting": ".setup.new_target",
    ".context": ".reports.review_context",
    ".counters": ".records.metrics",
    ".database": ".process.database",
    ".days": ".reports.date_fields",
    ".decisions": ".actions.decisions",
    ".delegations": ".actions.delegations",
    ".disclosure": ".checks.disclosure",
    ".dispatch": ".process.dispatch",
    ".drafts": ".setup.drafts",
    ".edits": ".actions.edits",
    ".envelope": ".reports.envelope",
    ".filing": ".intake.filing",
    ".floods": ".records.refusal_sampling",
    ".freezing": ".intake.freezing",
    ".frozen": ".call.stored",
    ".gate": ".intake.gate",
    ".groups": ".process.batching",
    ".heartbeats": ".process.heartbeats",
    ".journal": ".records.journal",
    ".listing": ".reports.listing",
    ".masking": ".call.masking",
    ".meter": ".records.rate_limit",
    ".periodic": ".process.periodic",
    ".permissions": ".checks.permissions",
    ".pinning": ".upstream.pinning",
    ".probe": ".setup.probe",
    ".quarantine": ".control.after_restore",
    ".raw": ".intake.raw_requests",
    ".reach": ".trials.who_can_call",
    ".readings": ".upstream.observing",
    ".reads": ".intake.reads",
    ".receipts": ".reports.receipts",
    ".recording": ".records.recording",
    ".relay": ".intake.relay",
    ".release": ".actions.release",
    ".repeats": ".intake.repeats",
    ".requests": ".process.request_id",
    ".retention": ".control.retention",
    ".review": ".reports.review",
    ".revocable": ".control.revocable",
    ".revocation": ".control.revocation",
    ".secrets": ".setup.secrets",
    ".settle": ".actions.settle",
    ".signals": ".upstream.suspensions",
    ".standing": ".actions.standing",
    ".strangers": ".intake.authentication",
    ".suspensions": ".upstream.suspensions",
    ".sweep": ".execution.sweep",
    ".targets": ".upstream.calling",
    ".undo": ".actions.undo",
    ".voters": ".checks.voters",
    ".waiting": ".process.waiting",
    ".warnings": ".setup.config_warnings",
    "gateway.site.api_urls": "gateway.site.urls",
    ".arguments:with_defaults": ".call.defaults:with_defaults",
    ".arguments:with_injections": ".call.defaults:with_injections",
    ".arguments:without_defaults": ".call.defaults:without_defaults",
    ".configuration:HOST": ".control.administration:HOST",
    ".reach:of": ".trials.who_can_call:callable_tools",
    ".standing:covering": ".intake.standing_cover:covering",
    ".standing:used": ".intake.standing_cover:used",
    "gateway.config.targets:HeaderName": "gateway.config.apis:HeaderName",
    "gateway.config.targets:HeaderValue": "gateway.config.apis:HeaderValue",
    ".suspensions:saw": ".upstream.suspensions:record_definitions",
    ".sweep:REPUBLISH_AFTER": "gateway.old_names:REPUBLISH_AFTER",
    "gateway.catalog.scanner.letters:BLANKS": "approvals.preview.invisible:BLANKS",
    "gateway.catalog.scanner.letters:DIRECTION": "approvals.preview.invisible:DIRECTION",
    "gateway.catalog.scanner.letters:SELECTORS": "approvals.preview.invisible:SELECTORS",
    "gateway.catalog.scanner.letters:TAGS": "approvals.preview.invisible:TAGS",
    "gateway.catalog.scanner.letters:ZERO_WIDTH": "approvals.preview.invisible:ZERO_WIDTH",
    "gateway.console.admin.overview:grants": "gateway.console.admin.grants:index",
    "gateway.console.admin.people:person": "gateway.console.admin.person:person",
    "gateway.catalog.suggestions:comparison": "gateway.catalog.pairings:comparison",
    "gateway.console.targets.forms:TargetForm": "gateway.console.targets.settings_form:TargetForm",
    "gateway.site.imports:models_built_on_use": "gateway.old_names:no_context",
    "gateway.site.urls:add_api": "gateway.old_names:no_middleware",
}


# Stand-ins for what is no longer used.
REPUBLISH_AFTER = timedelta(seconds=5)


def no_middleware(get_response: T) -> T:
    return get_response


@contextmanager
def no_context() -> Iterator[None]:
    yield


def _whole(name: str) -> str:
    return f"gateway.operations{name}" if name.startswith(".") else name


class Finder:
    """An old module is the very same object as the new one, so patching either patches both."""

    def __init__(self) -> None:
        self._modules: dict[str, str] = {}
        self._members: dict[str, dict[str, str]] = {}
        for old, new in MOVED.items():
            module, _, member = _whole(old).partition(":")
            if member:
                self._members.setdefault(module, {})[member] = _whole(new)
            else:
                self._modules[module] = _whole(new)
                # It was also an attribute of its package, once anything had imported it.
                if old.startswith("."):
                    self._members.setdefault("gateway.operations", {})[old[1:]] = f"{module}:"

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name in self._modules:
            return ModuleSpec(name, self)  # type: ignore[arg-type]
        if name in self._members and (spec := PathFinder.find_spec(name, path)):
            spec.loader.create_module = self.create_module  # type: ignore[method-assign,union-attr]
            return spec
        return None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return self._with_old_members(ModuleType(spec.name), spec.name)

    def exec_module(self, placeholder: ModuleType) -> None:
        old = placeholder.__name__
        # The import gives whatever this leaves in sys.modules.
        sys.modules[old] = self._with_old_members(importlib.import_module(self._modules[old]), old)

    def _with_old_members(self, module: ModuleType, old: str) -> ModuleType:
        def find(member: str) -> Any:
            if member == "__all__" and not hasattr(module, "__path__"):
                return [name for name in (*vars(module), *self._members[old]) if name[0] != "_"]
            if member not in self._members[old]:
                raise AttributeError(f"module {module.__name__!r} has no attribute {member!r}")
            return pkgutil.resolve_name(self._members[old][member])

        if old in self._members:
            vars(module)["__getattr__"] = find
        return module
