"""The eight tools. A change to any word here changes the pin, and suspends every such target."""

from functools import partial

from approvals.types import Json

from ..rehearsals import definition

GET, LIST, LOGS = READS = "get", "list", "logs"
APPLY, PATCH, SCALE, RESTART, DELETE = "apply", "patch", "scale", "restart", "delete"


def _text(description: str) -> Json:
    return {"type": "string", "description": description}


def _number(least: int, most: int, description: str) -> Json:
    return {"type": "integer", "minimum": least, "maximum": most, "description": description}


def _object(properties: Json, *required: str) -> Json:
    return {
        "type": "object",
        "properties": properties,
        "required": list(required),
        "additionalProperties": False,
    }


_tool = partial(definition, reader=GET)

_KIND = _text("Such as Deployment, pods or cm. Where two groups have it, as widgets.example.com.")
_ONE = {
    "kind": _KIND,
    "name": _text("The object's name."),
    "namespace": _text("Needed for every kind that is in a namespace."),
}

TOOLS = [
    _tool(
        GET,
        "read",
        "Gives one object with its status, and for a workload the progress of its rollout.",
        _object(_ONE, "kind", "name"),
    ),
    _tool(
        LIST,
        "read",
        "Lists the objects of a kind, with their labels and the columns of kubectl get.",
        _object(
            {
                "kind": _KIND,
                "namespace": _text("Without it, all namespaces are listed."),
                "label_selector": _text("Such as app=web."),
                "field_selector": _text("Such as status.phase=Running."),
                "limit": _number(1, 500, "By default 100."),
                "continue": _text("From the page before."),
            },
            "kind",
        ),
    ),
    _tool(
        LOGS,
        "read",
        "Gives the last lines of a pod's log.",
        _object(
            {
                **_ONE,
                "kind": _text("Only Pod."),
                "container": _text("Needed if the pod has several."),
                "tail_lines": _number(1, 10_000, "By default 200."),
                "previous": {"type": "boolean", "description": "The run before the last restart."},
            },
            "name",
            "namespace",
        ),
    ),
    _tool(
        APPLY,
        "write",
        "Creates or changes the objects of a manifest by server-side apply, one after the other. "
        "Give each object in full: fields from the last apply that it lacks are deleted. Status "
        "and resourceVersion have no effect.",
        _object(
            {
                "manifest": {
                    "type": ["string", "object", "array"],
                    "items": {"type": "object"},
                    "description": "YAML with one or more documents, an object, or a list of them.",
                },
                "namespace": _text("For the objects that name none."),
                "remove": {
                    "type": "array",
                    "items": _object({"apiVersion": _text("Such as v1."), **_ONE}),
                    "description": "Set by an undo, and refused in any other call.",
                },
            },
            "manifest",
        ),
    ),
    _tool(
        PATCH,
        "write",
        "Changes some fields of one object, as a strategic merge patch: null removes a field, and "
        'containers are merged by name. {"name": "x", "$patch": "delete"} removes one.',
        _object(
            {**_ONE, "patch": {"type": "object", "description": "The fields to change."}},
            "kind",
            "name",
            "patch",
        ),
    ),
    _tool(
        SCALE,
        "write",
        "Sets the number of replicas.",
        _object(
            {**_ONE, "replicas": _number(0, 2**31 - 1, "How many there are to be.")},
            "kind",
            "name",
            "replicas",
        ),
    ),
    _tool(
        RESTART,
        "write",
        "Replaces the pods of a Deployment, StatefulSet or DaemonSet by a rollout.",
        _object(_ONE, "kind", "name"),
    ),
    _tool(
        DELETE,
        "destructive",
        "Deletes one object, with the objects that it owns or holds.",
        _object(_ONE, "kind", "name"),
    ),
]
