"""Which changes are more than a `write`."""

from approvals.types import Json

from . import objects
from .references import Ref

# Who may do what, and what is let in. A subdomain counts too.
_GUARDING_GROUPS = (
    "rbac.authorization.k8s.io",
    "admissionregistration.k8s.io",
    "apiextensions.k8s.io",
    "apiregistration.k8s.io",
    "certificates.k8s.io",
    "gatekeeper.sh",
    "kyverno.io",
)
_GUARDING_CORE = {"serviceaccounts", "resourcequotas", "limitranges"}
_OWN_LABEL = "kubernetes.io/metadata.name"


def guards_the_cluster(ref: Ref) -> bool:
    return (
        ref.is_secret
        or (not ref.group and ref.plural in _GUARDING_CORE)
        or any(f".{ref.group}".endswith(f".{group}") for group in _GUARDING_GROUPS)
    )


def relabels_a_namespace(ref: Ref, before: Json | None, after: Json | None) -> bool:
    """Its labels choose its pod security level, and which webhooks see it."""
    old, new = (_part(side, "labels") for side in (before, after))
    if not ref.is_namespace or after is None or not isinstance(new or {}, dict):
        return False
    return bool({**(old or {}), _OWN_LABEL: ""} != {**(new or {}), _OWN_LABEL: ""})


def may_delete(before: Json | None, after: Json | None) -> bool:
    """The garbage collector deletes what has no owner left, and a finalizer holds a deletion."""
    if before is None or after is None:
        return after is None
    owners = _part(after, "ownerReferences")
    if owners and owners != _part(before, "ownerReferences"):
        return True
    return objects.is_being_deleted(before) and (
        _part(before, "finalizers") != _part(after, "finalizers")
    )


def _part(content: Json | None, name: str) -> Json | None:
    found: Json | None = (content or {}).get("metadata", {}).get(name)
    return found
