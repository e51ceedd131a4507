"""An update's mask. Google refuses one that names a field which has subfields."""

from approvals.places import leaves
from approvals.types import Json
from gateway.packs import Unacceptable

# An empty object chooses a bidding strategy. Its mask names a subfield, which is thereby cleared.
_EMPTY = {
    "manualCpc": "manualCpc.enhancedCpcEnabled",
    "maximizeConversions": "maximizeConversions.targetCpaMicros",
    "maximizeConversionValue": "maximizeConversionValue.targetRoas",
    "percentCpc": "percentCpc.cpcBidCeilingMicros",
    "targetSpend": "targetSpend.cpcBidCeilingMicros",
    # These have none.
    **{name: name for name in ("manualCpa", "manualCpm", "manualCpv", "targetCpv")},
}


def paths(named: set[str] | None, fields: Json, where: str) -> set[str]:
    """`named` are those of the request's own mask. One that names an object means what it holds."""
    found = set(named or ())
    for place, value in leaves(fields):
        path = ".".join(place)
        above = {".".join(place[:depth]) for depth in range(1, len(place) + 1)}
        if value == {} and any(each.startswith(f"{path}.") for each in named or ()):
            found -= above
            continue
        if named is not None and not above & named and path != "resourceName":
            raise Unacceptable(f"{where}.{path}: is not in updateMask, so it would be ignored")
        if value == {} and path not in _EMPTY:
            raise Unacceptable(f"{where}.{path}: give a field of it, or name one in updateMask")
        found = (found - above) | {_EMPTY[path] if value == {} else path}
    return found - {"resourceName"}
