"""How a target stands, in a word."""

from django.utils.translation import gettext as _

from gateway import packs
from gateway.catalog.models import TargetState
from gateway.connectors.base import Endpoint
from gateway.operations.upstream import contact
from gateway.operations.upstream.contact import Outcome


def health(state: TargetState, endpoint: Endpoint | None = None) -> tuple[str, str]:
    """A label and its tone. An API is green only once it was reached with its credential."""
    if state.revoked_at:
        return _("Revoked"), "danger"
    if state.suspended_at:
        return _("Suspended"), "danger"
    if endpoint and packs.fault(endpoint.settings.pack):
        return _("Disabled by its pack"), "danger"
    reached = endpoint and contact.last(endpoint, state)
    outcome = reached and reached.outcome
    if state.error or outcome == Outcome.UNREACHABLE:
        return _("Unreachable"), "warn"
    if outcome == Outcome.REFUSED:
        return _("Credential refused"), "warn"
    if outcome == Outcome.MISSING:
        return _("Credential missing"), "warn"
    if not state.pinned_hash:
        return _("Awaiting review"), "info"
    if endpoint and endpoint.settings.kind == "http" and not (reached and reached.proven):
        return _("Approved, access untested"), ""
    return _("Approved"), "ok"
