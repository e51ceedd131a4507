"""Which connected account serves whom, and whether it is still the one that was shown."""

from urllib.parse import urlsplit

from django.conf import settings
from django.db.models import QuerySet

from approvals.models import Operation
from approvals.types import Json
from gateway.catalog import pins
from gateway.catalog.rulebook import Rulebook
from gateway.connectors.base import Endpoint, Requester
from gateway.vault.models import Connection

# With another value of any of these, a token would go to someone who did not issue it.
_BOUND = {"per", "client_id", "issuer", "resource", "authorization_url", "token_url"}


def binding(endpoint: Endpoint) -> str:
    oauth = endpoint.oauth
    how = oauth and oauth.model_dump(include=_BOUND, exclude_none=True)
    return pins.hash_of([endpoint.settings.url, how])


def owner(endpoint: Endpoint, user_id: str) -> str:
    return user_id if endpoint.settings.per_operator else ""


def connections(endpoint: Endpoint) -> QuerySet[Connection]:
    """Those whose grant is lost too."""
    return Connection.objects.filter(
        workspace=endpoint.workspace, target=endpoint.name, binding=binding(endpoint), ended_at=None
    )


def serving(endpoint: Endpoint, user_id: str) -> Connection | None:
    return connections(endpoint).filter(owner=owner(endpoint, user_id)).first()


def requester(connection: Connection) -> Requester:
    """For reading definitions, which no agent asks for."""
    return Requester(connection.owner, "", account=connection.account)


def described(connection: Connection) -> Json:
    """What is stored with a call, and shown to its approver."""
    about = connection.about
    return {
        "id": connection.account,
        "shared": not connection.owner,
        "provider": urlsplit(about["issuer"]).netloc,
        "label": about["label"],
        "identified": about["identified"],
    }


def of(operation: Operation) -> Json:
    """Empty unless it runs under a connected account."""
    found: Json = (operation.payload.readable("request") or {}).get("account", {})
    return found


def has_changed(operation: Operation, connection: Connection, *, sent: bool) -> bool:
    """Once it was sent, a person's word that a new grant is for the same account is not enough."""
    shown = of(operation)
    sent_under = (operation.payload.readable("unmasked") or {}).get("connection")
    if sent and not shown.get("identified") and sent_under != connection.pk:
        return True
    return shown.get("id") != connection.account


def ran_under_another(operation: Operation, book: Rulebook) -> bool:
    """Then its outcome says nothing of the account under which a new call would run."""
    for each in operation.steps.select_related("payload") if operation.is_plan else [operation]:
        served = book.targets.get(each.target)
        now = served and served.endpoint.oauth and serving(served.endpoint, each.operator_id)
        if now and has_changed(each, now, sent=False):
            return True
    return False


def link(endpoint: Endpoint) -> str:
    return page(endpoint.workspace, endpoint.name)


def page(workspace: str, target: str) -> str:
    """With no target, as for a plan, the list of a person's connections."""
    return f"{settings.PUBLIC_URL}/connections/{target and target + '/'}?workspace={workspace}"


def not_connected(endpoint: Endpoint) -> str:
    return advice(endpoint, f"No account is connected to {endpoint.name}.", "connects one")


def lost(endpoint: Endpoint) -> str:
    why = f"The connection to {endpoint.name} has expired, or its provider has ended it."
    return advice(endpoint, why)


def advice(endpoint: Endpoint, why: str, does: str = "connects it again") -> str:
    who = "The operator" if endpoint.settings.per_operator else "An admin"
    return f"{why} {who} {does} at {link(endpoint)}"
