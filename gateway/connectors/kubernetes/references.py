"""One object's place: its path on the server, and its name in grants."""

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from ..rehearsals import Rejected

CLUSTER = "_cluster"
_NAMESPACE = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
# As the server has it for the most lenient kinds, whose names may hold `:` or a space.
_NAME = re.compile(r"[^/%\\\x00-\x1f\x7f]{1,253}")


@dataclass(frozen=True)
class Ref:
    api_version: str
    kind: str
    plural: str
    label: str  # the plural as resources spell it
    namespace: str | None
    name: str

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def resource(self) -> str:
        return f"{self.namespace or CLUSTER}/{self.label}/{self.name}"

    @property
    def title(self) -> str:
        kind = self.kind if self.label == self.plural else f"{self.kind}.{self.group}"
        return f"{kind} {self.name}" + (f" in {self.namespace}" if self.namespace else "")

    @property
    def path(self) -> str:
        within = collection(self.api_version, self.plural, self.namespace)
        return f"{within}/{quote(self.name, safe='')}"

    @property
    def is_secret(self) -> bool:
        return self.kind == "Secret"

    @property
    def is_namespace(self) -> bool:
        return (self.group, self.plural) == ("", "namespaces")

    @property
    def is_definition(self) -> bool:
        return (self.group, self.plural) == ("apiextensions.k8s.io", "customresourcedefinitions")


def collection(api_version: str, plural: str, namespace: str | None) -> str:
    root = f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
    return f"{root}/namespaces/{namespace}/{plural}" if namespace else f"{root}/{plural}"


def checked_name(name: Any) -> str:
    if not (isinstance(name, str) and _NAME.fullmatch(name)) or name in (".", ".."):
        raise Rejected("A name must be text without /, \\ or %, and not . or .. alone.")
    return name


def checked_namespace(namespace: Any) -> str:
    if not (isinstance(namespace, str) and _NAMESPACE.fullmatch(namespace)):
        raise Rejected("A namespace has up to 63 lower-case letters, digits and hyphens.")
    return namespace
