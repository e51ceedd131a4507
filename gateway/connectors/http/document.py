"""An OpenAPI document, read within fixed bounds. Nothing that it points to is ever fetched."""

import json
import re
from typing import Any
from urllib.parse import urlsplit

from approvals.types import Json
from gateway.config import pointers, safejson, safeyaml, text

MAX_BYTES = 16 * 2**20


class BadDocument(ValueError):
    pass


class Document:
    def __init__(self, data: bytes) -> None:
        self.root = _parse(data)
        version = str(self.root.get("openapi", self.root.get("swagger", "")))
        if not version:
            raise BadDocument("it has no `openapi` or `swagger` key, so it is not OpenAPI")
        if not re.fullmatch(r"2(\.0)?|3(\.[01](\..*)?)?", version):
            raise BadDocument(f"version {version[:20]} is not supported; use 2.0, 3.0 or 3.1")
        self.swagger = version.startswith("2")
        self._found: Json = {}

    def look_up(self, reference: Any) -> Any:
        if not isinstance(reference, str) or not reference.startswith("#/"):
            raise BadDocument(
                f"the reference {str(reference)[:200]!r} is not local: "
                "bundle the document so that every $ref begins with #/"
            )
        try:
            if reference not in self._found:
                self._found[reference] = pointers.resolve(self.root, reference)
            return self._found[reference]
        except LookupError:
            raise BadDocument(f"the reference {reference[:200]!r} leads nowhere") from None

    def follow(self, node: Any) -> Json:
        """The mapping that a node stands for; an empty one if it is something else."""
        for _ in range(32):
            if not isinstance(node, dict) or "$ref" not in node:
                return mapping(node)
            reference, node = node["$ref"], self.look_up(node["$ref"])
        raise BadDocument(f"the reference {reference[:200]!r} leads only to other references")

    @property
    def base_path(self) -> str:
        """Where the document puts its paths. The hosts that it names are never used."""
        if self.swagger:
            return words(self.root.get("basePath"))
        server = mapping(next(iter(sequence(self.root.get("servers"))), None))
        url = words(server.get("url"))
        for name, variable in mapping(server.get("variables")).items():
            url = url.replace(f"{{{name}}}", str(mapping(variable).get("default", "")))[:2000]
        try:
            return urlsplit(url).path
        except ValueError:
            raise BadDocument(f"the server {url[:200]!r} is not an address") from None


def mapping(node: Any) -> Json:
    return node if isinstance(node, dict) else {}


def sequence(node: Any) -> list[Any]:
    return node if isinstance(node, list) else []


def words(node: Any) -> str:
    return node.strip() if isinstance(node, str) else ""


def _parse(data: bytes) -> Json:
    if len(data) > MAX_BYTES:
        raise BadDocument(f"it is larger than {MAX_BYTES // 2**20} MiB")
    try:
        source = text.decode(data)
        if source.lstrip().startswith("<"):
            raise BadDocument("it is a web page, not OpenAPI; name the JSON or YAML itself")
        root = (safejson if source.lstrip().startswith("{") else safeyaml).load(source)
        # Databases and canonical JSON hold neither of these.
        written = json.dumps(root, ensure_ascii=False).encode()
        if b"\\u0000" in written and re.search(rb"(?<!\\)(\\\\)*\\u0000", written):
            raise BadDocument("it holds a NUL character")
    except text.Unreadable as error:
        raise BadDocument(str(error)) from None
    except UnicodeEncodeError:
        raise BadDocument("it holds half of a surrogate pair") from None
    except RecursionError:
        raise BadDocument("it is nested too deeply") from None
    if not isinstance(root, dict):
        raise BadDocument("it is not a JSON or YAML mapping, so it is not OpenAPI")
    return root
