"""The objects of an effect, each as a diff of its text."""

from dataclasses import dataclass, field

from approvals.preview import Comparison, lines
from approvals.preview.matching import Allowance
from approvals.types import Json
from gateway.operations.reports.review import Review


@dataclass(frozen=True)
class Diffed:
    name: str
    title: str
    hidden: bool
    action: str = ""
    rehearsed: bool = True
    notes: list[str] = field(default_factory=list)
    comparison: Comparison | None = None
    # What goes with it: a place, the names there, and how many more objects those own.
    holds: list[tuple[str, str, int]] | None = None
    unlisted: str = ""


def of_review(review: Review) -> list[Diffed]:
    allowance = Allowance()
    found = [_diffed(each, allowance) for each in (review.effect or {}).get("objects", ())]
    return sorted(found, key=lambda each: each.action == "unchanged")


def _diffed(shown: Json, allowance: Allowance) -> Diffed:
    if shown["hidden"]:
        return Diffed(shown["name"], shown["title"], hidden=True)
    held, differs = shown["holds"], shown["before"] != shown["after"]
    diff = lines.diff(shown["before"], shown["after"], allowance) if differs else None
    return Diffed(
        name=shown["name"],
        title=shown["title"],
        hidden=False,
        action=shown["action"],
        rehearsed=shown["rehearsed"],
        notes=shown["notes"],
        comparison=Comparison(texts=[("", diff)]) if diff else None,
        holds=_held(held) if held else None,
        unlisted=", ".join(held["unlisted"]) if held else "",
    )


def _held(held: Json) -> list[tuple[str, str, int]]:
    named, owned = held["named"], held["owned"]
    return [
        (place, ", ".join(named.get(place, ())), owned.get(place, 0))
        for place in [*sorted(named), *sorted(owned.keys() - named.keys())]
    ]
