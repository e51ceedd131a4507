"""The arguments of a write that say which thing it is about, carried over to the read of it."""

from dataclasses import dataclass, field

from ..operations import Operation
from .shapes import SCALARS, Shape

Place = list[str]  # within the write's arguments

# Two operations often call a branch by different names.
_BRANCH = ("branch", "branch_name", "branchname", "ref")
_SELECTORS = {
    *_BRANCH,
    *("new_branch", "locale", "language", "lang", "namespace", "environment", "env", "stage"),
    *("region", "tenant", "tenant_id", "workspace", "workspace_id"),
}
# These choose what a reply shows. The read must show everything.
_PROJECTIONS = {"fields", "select", "$select"}


@dataclass
class Selectors:
    carried: dict[str, Place] = field(default_factory=dict)  # by the read's argument
    # Those that the read has no parameter for. With one given, it may be reading something else.
    lost: list[Place] = field(default_factory=list)
    branches: list[str] = field(default_factory=list)  # carried fields that are no content
    complete: bool = True  # the read has all that it requires


def between(write: Operation, read: Operation, body: Shape, reply: Shape) -> Selectors:
    found = Selectors()
    in_query = {each.name: [argument] for argument, each in write.query.items()}
    in_body = {
        name: ["body", name] for name, shape in body.fields.items() if shape.kinds <= SCALARS
    }
    selecting = {name: place for name, place in in_body.items() if name.lower() in _SELECTORS}
    for argument, parameter in read.query.items():
        name = parameter.name
        if name in _PROJECTIONS and not parameter.required:
            continue
        offered = (in_body if parameter.required else selecting) | in_query
        place = offered.get(name)
        if place is None and name.lower() in _BRANCH:
            branches = [each for other, each in offered.items() if other.lower() in _BRANCH]
            place = branches[0] if len(branches) == 1 else None
        if place:
            found.carried[argument] = place
        elif parameter.required:
            found.complete = False
    unshown = [(name, place) for name, place in selecting.items() if name not in reply.fields]
    for name, place in (*in_query.items(), *unshown):
        if place in found.carried.values():
            if len(place) > 1 and name.lower() in _BRANCH:
                found.branches.append(name)
        elif _selects(name.lower(), place, write, reply):
            found.lost.append(place)
    return found


def _selects(name: str, place: Place, write: Operation, reply: Shape) -> bool:
    if len(place) == 1 or write.method == "DELETE":
        return name in _SELECTORS
    # Any other field of a body is content, and so is a branch unless the reply is known to lack it.
    return name in (*_BRANCH, "new_branch") and bool(reply.fields)
