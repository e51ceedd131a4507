"""An operator widens or narrows a connection, with no new consent and no help from its client."""

from oauth2_provider.models import Grant

from approvals.models import Operation
from audit import events
from gateway.identity.callers import Caller
from gateway.identity.errors import Mistake
from gateway.identity.models import Token
from gateway.operations.checks import revalidation
from gateway.operations.control import administration, connected_agents

from .models import Connection


def set_classes(operator: Caller, token: Token, classes: list[str]) -> list[Operation]:
    """For every consent under that agent's name. Gives the waiting operations that this stopped."""
    if token.kind != "oauth":
        raise Mistake("Only a connection that was made by OAuth can be changed.")
    with administration.as_a("operator", operator, "oauth.changed"):
        ids = [each.id for each in connected_agents.holding(token).tokens]
        consents = Connection.objects.filter(
            token__in=ids, token__revoked_at=None, token__membership__user=operator.user_id
        ).select_related("token__agent")
        if not consents:
            raise Mistake("This connection has ended.")
        for consent in consents:
            if consent.token.classes != classes:
                _change(operator, consent, classes)
        return revalidation.stop_all_void(operator.workspace)


def _change(operator: Caller, consent: Connection, classes: list[str]) -> None:
    held = {" ".join(consent.token.classes), *consent.access_tokens.values_list("scope", flat=True)}
    consent.known_scopes = sorted({*consent.known_scopes, *held})
    consent.save(update_fields=["known_scopes"])
    consent.access_tokens.update(scope=" ".join(classes))
    Grant.objects.filter(code=consent.code).update(scope=" ".join(classes))
    Token.objects.filter(pk=consent.token_id).update(classes=classes)
    events.record(
        operator.workspace,
        "oauth.changed",
        actor=operator.user_id,
        operator=operator.user_id,
        agent=consent.token.agent.name,
        token=consent.token_id,
        previous=" ".join(consent.token.classes),
        classes=classes,
    )
