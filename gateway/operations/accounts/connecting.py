"""A person connects an account: their browser goes to the provider, and comes back with a code."""

import secrets
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, replace
from datetime import timedelta

from django.utils import timezone
from mcp.client.auth import PKCEParameters

from approvals.types import Json
from audit import chain, digests, events
from gateway.catalog import pins, rulebook
from gateway.connectors.base import Endpoint, NotSent
from gateway.connectors.oauth import discovery, grants, identity
from gateway.connectors.oauth.grants import Tokens
from gateway.connectors.oauth.identity import Person
from gateway.connectors.oauth.provider import Client, Provider, ProviderError, error_code
from gateway.identity.callers import Caller
from gateway.identity.errors import Mistake
from gateway.operations.checks import accounts, revalidation
from gateway.operations.records import recording
from gateway.policy.refusals import Code, Refusal
from gateway.vault.models import Authorization, Connection

from . import clients, ending, refreshing

TIME_TO_CONSENT = timedelta(minutes=15)
# A browser that has not come back by then may have met a provider that forgot our client.
PRESUMED_STUCK = timedelta(seconds=15)
MOST_OPEN = 20


def may_connect(caller: Caller, endpoint: Endpoint) -> bool:
    roles = {"operator", "admin"} if endpoint.settings.per_operator else {"admin"}
    return caller.in_browser and bool(roles & caller.roles)


def start(caller: Caller, target: str, sign_in: str, *, another: bool = False) -> str:
    """The address to send the browser to. `sign_in` is its session's key. Raises Mistake."""
    with _acting(caller, target, "connect") as endpoint:
        earlier = accounts.serving(endpoint, caller.user_id)
    assert endpoint.oauth
    theirs = Authorization.objects.filter(
        workspace=caller.workspace, target=target, user=caller.user_id
    )
    latest = theirs.order_by("created_at").last()
    stuck = latest and not latest.answered_at and _age(latest) > PRESUMED_STUCK
    with _as_mistakes():
        provider = discovery.find(endpoint, endpoint.oauth)
        same_provider = earlier and earlier.about["issuer"] == provider.name
        if earlier and same_provider and not endpoint.oauth.scopes:
            wanted = [*provider.scopes, *earlier.about["scopes"], *earlier.missing_scopes.split()]
            provider = replace(provider, scopes=list(dict.fromkeys(wanted)))
        client, registration = clients.choose(
            endpoint, endpoint.oauth, provider, afresh=bool(stuck)
        )
    state, pkce = secrets.token_urlsafe(32), PKCEParameters.generate()
    renews = earlier and same_provider and earlier.needs_reconnecting and not another
    row = Authorization(_key(state, sign_in), caller.workspace, target, caller.user_id)
    row.details = {
        "binding": accounts.binding(endpoint),
        "provider": asdict(provider),
        "client": asdict(client),
        "registration": registration,
        "verifier": pkce.code_verifier,
        "redirect_uri": clients.redirect_uri(target),
        "renews": earlier.account if earlier and renews else None,
    }
    with _acting(caller, target, "connect"):
        row.save(force_insert=True)
        surplus = theirs.order_by("-created_at").values_list("pk", flat=True)[MOST_OPEN:]
        theirs.filter(pk__in=list(surplus)).delete()
    return grants.authorization_url(
        provider,
        client,
        redirect_uri=row.details["redirect_uri"],
        state=state,
        challenge=pkce.code_challenge,
        more=endpoint.oauth.parameters,
    )


def expected(user_id: str, target: str, sign_in: str, state: str) -> Authorization | None:
    """None unless this very sign-in started it, for this very target."""
    mine = Authorization.objects.filter(user=user_id, target=target)
    return mine.filter(pk=_key(state, sign_in)).first()


def finish(caller: Caller, attempt: Authorization, answer: Mapping[str, str]) -> bool:
    """False if the browser has been back before, and nothing was done now. Raises Mistake."""
    rows = Authorization.objects.filter(pk=attempt.pk)
    with _acting(caller, attempt.target, "connect") as endpoint:
        first = rows.filter(answered_at=None).update(answered_at=timezone.now())
    if not first:
        deadline = time.monotonic() + grants.TOKEN_TIMEOUT
        while rows.filter(finished=False).exists() and time.monotonic() < deadline:
            time.sleep(0.1)
        return False
    try:
        _redeem(caller, endpoint, attempt, answer)
    finally:
        with chain.writing(caller.workspace):
            rows.update(finished=True, details_sealed=None)
    return True


def disconnect(caller: Caller, target: str, connection_id: str) -> bool:
    """One's own, or as an admin anyone's. False if it has ended already."""
    with _acting(caller, target, "disconnect", ending=True) as endpoint:
        rows = accounts.connections(endpoint)
        if connection_id:
            rows = rows.filter(pk=connection_id)
        if not (connection_id and "admin" in caller.roles):
            rows = rows.filter(owner=accounts.owner(endpoint, caller.user_id))
        ending.end(found := list(rows), actor=caller.user_id, why="disconnected")
        revalidation.stop_all_void(caller.workspace)
    return bool(found)


def _redeem(
    caller: Caller, endpoint: Endpoint, attempt: Authorization, answer: Mapping[str, str]
) -> None:
    details = attempt.details
    provider, client = Provider(**details["provider"]), Client(**details["client"])
    if _age(attempt) > TIME_TO_CONSENT:
        raise Mistake("Signing in at the provider took too long.")
    if details["binding"] != accounts.binding(endpoint):
        raise Mistake("The target's settings changed meanwhile.")
    # Before anything else of the answer is believed, its error too.
    if not grants.is_from(provider, answer.get("iss")):
        raise Mistake(f"The answer does not name {provider.name} as its issuer (iss).")
    if "error" in answer or not answer.get("code"):
        code = error_code(answer.get("error")) or "no code"
        _forget_unknown_client(attempt, code)
        raise Mistake(f"The provider gave no access ({code}).")
    asked_at = timezone.now()
    try:
        tokens = grants.exchange(
            endpoint,
            provider,
            client,
            code=answer["code"],
            verifier=details["verifier"],
            redirect_uri=details["redirect_uri"],
        )
    except ProviderError as error:
        _forget_unknown_client(attempt, error.code)
        raise Mistake(str(error)) from None
    row = _blank(caller, endpoint, details, tokens)
    refreshing.set_lifetime(row, tokens, asked_at)
    with _as_mistakes():
        person = identity.of(endpoint, provider, client, tokens)
    try:
        _store(caller, row, person, renews=details["renews"])
    except (Mistake, Refusal):
        # The person or the target went while the provider was being asked.
        with chain.writing(caller.workspace):
            row.ended_at = timezone.now()
            row.save()
            ending.end([row], actor="system", why="not_wanted")
        raise


def _blank(caller: Caller, endpoint: Endpoint, details: Json, tokens: Tokens) -> Connection:
    provider = Provider(**details["provider"])
    row = Connection(
        workspace=caller.workspace,
        target=endpoint.name,
        owner=accounts.owner(endpoint, caller.user_id),
        binding=details["binding"],
    )
    row.tokens = {
        "access": tokens.access,
        "refresh": tokens.refresh,
        **{key: details[key] for key in ("provider", "client", "registration")},
        # For revoking them when the target is no longer configured.
        "reach": endpoint.settings.model_dump(
            mode="json", include={"url", "placeholders", "network", "tls"}, exclude_unset=True
        ),
    }
    row.about = {
        "issuer": provider.name,
        "scopes": provider.scopes if tokens.scopes is None else tokens.scopes,
        "connected_by": caller.user_id,
    }
    return row


def _store(caller: Caller, row: Connection, person: Person | None, *, renews: str | None) -> None:
    workspace = caller.workspace
    with _acting(caller, row.target, "connect") as endpoint:
        if accounts.binding(endpoint) != row.binding:
            raise Mistake("The target's settings changed meanwhile.")
        earlier = accounts.serving(endpoint, caller.user_id)
        if person:
            known_as = [row.about["issuer"], person.subject]
            row.account, how = digests.keyed(workspace, "account", known_as), "identified"
        elif earlier and earlier.account == renews and _is_theirs_to_vouch_for(earlier, caller):
            row.account, how = earlier.account, "same_by_their_word"
        else:
            row.account, how = secrets.token_hex(16), "unidentified"
        row.about = row.about | {"label": person and person.label, "identified": bool(person)}
        if earlier and earlier.account == row.account:
            # Not revoked: many providers would end the new tokens together with the old.
            earlier.delete()
        elif earlier:
            ending.end([earlier], actor=caller.user_id, why="replaced")
        row.save(force_insert=True)
        described = {"target": row.target, "subject": row.owner or None, "name": row.pk}
        events.record(workspace, "connection.made", actor=caller.user_id, what=how, **described)
        revalidation.stop_all_void(workspace)


def _is_theirs_to_vouch_for(earlier: Connection, caller: Caller) -> bool:
    """Another admin would sign in with an account of their own."""
    return not earlier.about["identified"] and earlier.about["connected_by"] == caller.user_id


def _forget_unknown_client(attempt: Authorization, code: str) -> None:
    details = attempt.details
    if code in refreshing.CLIENT_IS_UNKNOWN and details["registration"]:
        with chain.writing(attempt.workspace):
            refreshing.forget_registration(details["registration"], details["client"]["id"])


@contextmanager
def _acting(caller: Caller, target: str, what: str, *, ending: bool = False) -> Iterator[Endpoint]:
    """One transaction, in which the person's roles and the target are read again."""
    with recording.acting(caller, what) as now:
        served = rulebook.current(caller.workspace).targets.get(target)
        if served is None or served.endpoint.oauth is None:
            raise Mistake(f"No target named {target} takes a connected account.")
        if not may_connect(now, served.endpoint):
            who = "an operator" if served.endpoint.settings.per_operator else "an admin"
            raise Refusal(Code.FORBIDDEN, f"Only {who} can {what} this account.")
        if served.state.revoked_at and not ending:
            raise Mistake("An admin has revoked this target.")
        yield served.endpoint


@contextmanager
def _as_mistakes() -> Iterator[None]:
    try:
        yield
    except (ProviderError, NotSent) as error:
        raise Mistake(str(error)) from None


def _key(state: str, sign_in: str) -> str:
    return pins.hash_of([state, sign_in])


def _age(attempt: Authorization) -> timedelta:
    return timezone.now() - attempt.created_at
