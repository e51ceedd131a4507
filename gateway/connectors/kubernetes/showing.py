"""Changes as people read them: one sentence, and each object's YAML before and after."""

import io
from collections import Counter
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.representer import SafeRepresenter

from approvals.types import Json
from gateway.config.safeyaml import OLD_BOOLEANS

from ..masking import Masker
from . import objects, secret_values
from .changes import Action, Change
from .intents import RESTARTED_AT, Verb

NOT_REHEARSED = (
    "Not rehearsed, since its namespace does not exist yet. This is the manifest as it was given. "
    "The cluster will add its defaults, and may refuse it after the namespace is made."
)
_UNDER_THE_MASK = "It changes a value that is masked, so the two sides look alike."
_NEW_OWNER = "It changes what keeps the object alive, so the cluster may delete it."
_VERBS = {Action.CREATED: "creates", Action.CHANGED: "changes", Action.DELETED: "deletes"}
_FIRST = ("apiVersion", "kind", "metadata", "name", "namespace")


def summary(found: list[Change]) -> str:
    acting = [change for change in found if change.action != Action.UNCHANGED]
    if len(acting) == 1:
        return _of_one(acting[0])
    if not acting:
        what = found[0].ref.title if len(found) == 1 else f"{len(found)} objects"
        return f"Changes nothing in {what}"
    counts = Counter(change.action for change in acting)
    parts = [f"{_VERBS[action]} {n} object{'s' * (n > 1)}" for action, n in counts.items()]
    places = {change.ref.namespace for change in acting}
    within = f" in {places.pop()}" if len(places) == 1 and None not in places else ""
    return " and ".join(parts).capitalize() + within


def shown(change: Change, mask: Masker) -> Json:
    """In the shape that `rehearsals` describes for `objects`."""
    before, after = change.before, change.after
    if change.ref.is_secret:
        before = before and secret_values.hidden(before)
        after = after and secret_values.hidden(after, change.hidden_places)
    # Masked first, since YAML has its own ways to spell a secret.
    old, new = (_yaml(mask.value(side)) if side else "" for side in (before, after))
    notes = [] if change.rehearsed else [NOT_REHEARSED]
    if old == new and change.action == Action.CHANGED:
        notes.append(_UNDER_THE_MASK)
    if change.destroys and after:
        notes.append(_NEW_OWNER)
    if change.warning:
        notes.append(f"The cluster warns: {mask.message(change.warning)}")
    return {
        "name": change.ref.resource,
        "title": change.ref.title,
        "action": str(change.action),
        "rehearsed": change.rehearsed,
        "before": old,
        "after": new,
        "notes": notes,
        "holds": change.holds,
    }


def _of_one(change: Change) -> str:
    title, body = change.ref.title, change.intent.body
    if change.intent.verb == Verb.SCALE:
        wanted = body["spec"]["replicas"]
        old, new = ((side or {}).get("spec", {}) for side in (change.before, change.after))
        start = f" from {old['replicas']}" if "replicas" in old and old != new else ""
        return f"Scales {title}{start} to {wanted} replica{'s' * (wanted != 1)}"
    if _only_restarts(body):
        return f"Restarts {title}"
    if held := change.holds:
        count = sum(map(len, held["named"].values())) + sum(held["owned"].values())
        amount = f"{'at least ' * bool(held['unlisted'])}{count} object{'s' * (count != 1)}"
        return f"Deletes {title}, and {amount} with it"
    return f"{_VERBS[change.action].capitalize()} {title}"


def _only_restarts(body: Any) -> bool:
    for key in ("spec", "template", "metadata", "annotations", RESTARTED_AT):
        if not isinstance(body, dict) or body.keys() != {key}:
            return False
        body = body[key]
    return isinstance(body, str)


class _Representer(SafeRepresenter):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def text(self, data: str) -> Any:
        # As a block, a file in a ConfigMap is compared line by line.
        style = "|" if "\n" in data and data.replace("\n", "").isprintable() else None
        if data in OLD_BOOLEANS:
            style = "'"  # Bare, a reader would take it for true or false, as kubectl does.
        return self.represent_scalar("tag:yaml.org,2002:str", data, style=style)

    def mapping(self, data: Json) -> Any:
        keys = [*(key for key in _FIRST if key in data), *sorted(data.keys() - set(_FIRST))]
        return self.represent_mapping("tag:yaml.org,2002:map", {key: data[key] for key in keys})


_Representer.add_representer(str, _Representer.text)
_Representer.add_representer(dict, _Representer.mapping)


def _yaml(content: Json) -> str:
    yaml, out = YAML(typ="safe", pure=True), io.StringIO()
    yaml.Representer, yaml.default_flow_style, yaml.width = _Representer, False, 1_000_000
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.dump(content, out)
    return out.getvalue().replace(f"'{objects.ASSIGNED}'", objects.ASSIGNED)
