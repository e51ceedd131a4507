"""The official knowledge graph server, @modelcontextprotocol/server-memory."""

from approvals.types import Json
from gateway.packs import Context, Unacceptable

Observations = dict[str, list[str] | None]


def prepare(tool: str, arguments: Json, context: Context) -> Json:
    entities = arguments.get("entities")
    if tool == "create_entities" and isinstance(entities, list):
        names = [str(entity.get("name")) for entity in entities if isinstance(entity, dict)]
        # The server would store both, and ever after change only the first.
        if len(set(names)) < len(names):
            raise Unacceptable("entities: a name appears twice")
    return arguments


def memory_entities(entities: list[Json], names: list[str]) -> Json:
    """By name; null for one that does not exist."""
    found = {
        entity["name"]: {"type": entity["entityType"], "observations": entity["observations"]}
        for entity in reversed(entities)
    }
    return {name: found.get(name) for name in names}


def memory_observations(entities: list[Json], names: list[str]) -> Observations:
    found = memory_entities(entities, names)
    return {name: entity and entity["observations"] for name, entity in found.items()}


def memory_added(before: Observations, additions: list[Json]) -> Observations:
    after = dict(before)
    for addition in additions:
        known = after[addition["entityName"]] or []
        fresh = [text for text in addition["contents"] if text not in known]
        after[addition["entityName"]] = [*known, *fresh]
    return after


def memory_deleted(before: Observations, deletions: list[Json]) -> Observations:
    after = dict(before)
    for deletion in deletions:
        if known := after[deletion["entityName"]]:
            after[deletion["entityName"]] = [t for t in known if t not in deletion["observations"]]
    return after


def memory_relations(relations: list[Json], among: list[Json]) -> list[Json]:
    """Those of `among` that exist, once each and in one order."""
    both = set(map(_triple, relations)) & set(map(_triple, among))
    return [{"from": a, "relationType": kind, "to": b} for a, kind, b in sorted(both)]


def _triple(relation: Json) -> tuple[str, str, str]:
    return relation["from"], relation["relationType"], relation["to"]


FUNCTIONS = (memory_entities, memory_observations, memory_added, memory_deleted, memory_relations)
