"""What applying a configuration changes in its packs. Its own text does not show that."""

from collections.abc import Iterator

from approvals.types import Json
from gateway import packs
from gateway.config.document import Document
from gateway.config.fields import CLASSES
from gateway.config.loading import Parsed, Problem


def since(before: Document, parsed: Parsed) -> list[Problem]:
    found = []
    for name, target in parsed.document.targets.items():
        old, new = before.targets[name].pack if name in before.targets else None, target.pack
        if old and isinstance(new, packs.Applied) and getattr(old, "digest", "") != new.digest:
            listed = "; ".join(_differences(packs.contracts(old), new.tools))
            message = (
                f"{new} has changed, which voids the target's waiting requests and standing "
                f"approvals: {listed or 'its version, code or description'}"
            )
            found.append(parsed.problem(("targets", name, "pack"), message))
    return found


def _differences(old: dict[str, Json], new: dict[str, Json]) -> Iterator[str]:
    for tool in sorted(old.keys() | new.keys()):
        if tool not in new:
            yield f"{tool} has no contract any more"
        elif tool not in old:
            yield f"{tool} is new, of class {_class(new[tool])}"
        elif keys := list(_keys(old[tool], new[tool])):
            yield f"{tool} ({', '.join(keys)})"


def _keys(old: Json, new: Json) -> Iterator[str]:
    for key in sorted(old.keys() | new.keys()):
        if old.get(key) == new.get(key):
            continue
        if key == "class":
            yield f"class from {_class(old)} to {_class(new)}"
        else:
            yield f"{key} {'removed' if key not in new else 'changed' if key in old else 'added'}"


def _class(contract: Json) -> str:
    written = contract.get("class", "none")
    return str(written) if written in (*CLASSES, "none") else "an expression"
