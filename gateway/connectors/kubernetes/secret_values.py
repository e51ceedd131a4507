"""A Secret's values, hidden by where they stand and never by searching for them."""

import base64
from collections.abc import Collection
from typing import Any

from approvals.types import Json

from ..rehearsals import Rejected
from . import manifests

HIDDEN = "[hidden]"
SET = "[hidden, and set by this call]"

_PUBLIC = {"apiVersion", "kind", "type", "immutable"}
# Tools keep copies of the whole Secret in annotations of their own.
_PUBLIC_ANNOTATIONS = {"kubernetes.io/service-account.name", "kubernetes.io/service-account.uid"}

Place = tuple[str, str]  # `data` or `annotations`, and a key


def hidden(secret: Json, setting: Collection[Place] = ()) -> Json:
    """For a Secret or a patch of one. A misspelt `stringdata` is hidden too."""

    def hide(part: str, value: Any) -> Any:
        if not isinstance(value, dict):
            return value if value is None else HIDDEN
        public = _PUBLIC_ANNOTATIONS if part == "annotations" else ()
        return {
            key: item
            if item is None or key in public
            else SET
            if (part, key) in setting
            else HIDDEN
            for key, item in value.items()
        }

    shown = {key: value if key in _PUBLIC else hide(key, value) for key, value in secret.items()}
    if isinstance(metadata := secret.get("metadata"), dict):
        shown["metadata"] = {
            k: hide(k, v) if k == "annotations" else v for k, v in metadata.items()
        }
    return shown


def places(secret: Json) -> set[Place]:
    """Of the hidden values that it has."""
    parts = {
        "data": secret.get("data"),
        "annotations": secret.get("metadata", {}).get("annotations"),
    }
    return {
        (part, key)
        for part, values in parts.items()
        if isinstance(values, dict)
        for key, value in values.items()
        if value is not None and (part == "data" or key not in _PUBLIC_ANNOTATIONS)
    }


def as_stored(secret: Json) -> Json:
    """With `stringData` in `data`, or a later apply could not remove its keys. Raises Rejected."""
    if (texts := secret.get("stringData")) is None:
        return secret
    data = secret.get("data") or {}
    if not (isinstance(texts, dict) and isinstance(data, dict)):
        raise Rejected("A Secret's data and stringData are mappings.")
    if wrong := [key for key, value in texts.items() if not isinstance(value, str)]:
        raise Rejected(f"stringData.{wrong[0]} must be text. To remove a key, set it null in data.")
    encoded = {key: base64.b64encode(value.encode()).decode() for key, value in texts.items()}
    return {**{k: v for k, v in secret.items() if k != "stringData"}, "data": data | encoded}


def concealed(arguments: Json) -> Json:
    """A call's arguments as they are stored for showing. The same object if they hold no Secret."""
    kind = str(arguments.get("kind", "")).lower().partition(".")[0]
    if isinstance(patch := arguments.get("patch"), dict) and kind in ("secret", "secrets"):
        return {**arguments, "patch": hidden(patch)}
    manifest = arguments.get("manifest")
    # Only an escape could spell the word otherwise, and reading YAML again is slow.
    if manifest is None or not any(mark in str(manifest) for mark in ("Secret", "\\")):
        return arguments
    try:
        found = manifests.objects(manifest)
    except Rejected:
        return {**arguments, "manifest": HIDDEN}
    if all(each["kind"] != "Secret" for each in found):
        return arguments
    return {**arguments, "manifest": [hidden(o) if o["kind"] == "Secret" else o for o in found]}
