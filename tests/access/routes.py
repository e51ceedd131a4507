"""Who may use each route. A route that is not listed here fails the tests."""

from dataclasses import dataclass, field

from .world import PEOPLE, VISITORS

NOBODY = frozenset()
OPERATOR, APPROVER, ADMIN = {"operator"}, {"approver"}, {"admin"}
OPERATORS = {"operator", "teammate"}
OVERSEERS = {"admin", "auditor"}
SEE_IT = OPERATOR | APPROVER | OVERSEERS
MEMBERS = SEE_IT | OPERATORS
SIGNED_IN, ANYONE = set(PEOPLE), set(VISITORS)


@dataclass(frozen=True)
class Route:
    get: set = NOBODY
    post: set = NOBODY
    # The method of World that makes the thing; its values fill the path, `query` and `form`.
    about: str = "nothing"
    query: str = ""
    form: dict = field(default_factory=dict)
    # The form is a valid one: it must change something for those who may, or the walk proves
    # nothing about those who may not.
    changes: bool = False
    # Those who can see the thing but not do this are sent back with the reason.
    explains: bool = False
    # It may have nothing for those whom it admits, such as a 404 for a feature that is off.
    may_be_empty: bool = False


def action(who, about, *, get=MEMBERS, **form):
    """A button on the review page. Opening its address only leads there."""
    return Route(get, who, about, form=form, changes=True, explains=True)


def change(who, about="nothing", *, get=NOBODY, query="", **form):
    return Route(get, who, about, query, form, changes=True)


def admin(about="nothing", query="", *, post=NOBODY):
    return Route(ADMIN, post, about, query)


PUBLIC = Route(ANYONE, ANYONE, "guesses", may_be_empty=True)
PERSONAL = Route(SIGNED_IN, SIGNED_IN, "guesses", may_be_empty=True)
DECISION = {"decision": "approve", "digest": "{digest}"}
GRANT = {"to": "group:staff", "target": "bank", "classes": "read", "resources": "x-*"}
GRANT |= {"based_on": "{version}"}
CHANNEL = {"name": "other", "secret_url": "{url}", "events": "request", "operations": "all"}
CHANNEL |= {"based_on": "{version}"}
TOKEN = {"kind": "token", "name": "{token_id}"}

INBOX = {
    "": Route(MEMBERS),
    "history/": Route(MEMBERS),
    "attention/": Route(MEMBERS),
    "counts/": Route(MEMBERS),
    "next/": Route(MEMBERS),
    "batch/": change(APPROVER, "pending", get=APPROVER, decision="approve", chosen="{chosen}"),
    "workspace/": Route(post=MEMBERS, form={"workspace": "default"}),
    "operations/<operation_id>/": Route(SEE_IT, about="pending"),
    "operations/<operation_id>/live/": Route(SEE_IT, about="pending"),
    "operations/<operation_id>/part/": Route(SEE_IT, APPROVER, "pending", explains=True),
    "operations/<operation_id>/rows/": Route(SEE_IT, APPROVER, "pending", explains=True),
    "operations/<operation_id>/decide/": action(APPROVER, "pending", **DECISION),
    "operations/<operation_id>/run/": action(OPERATOR, "approved"),
    "operations/<operation_id>/cancel/": action(OPERATOR, "pending"),
    "operations/<operation_id>/settle/": action(APPROVER | ADMIN, "unknown", ran="yes"),
    "operations/<operation_id>/check/": action(SEE_IT - {"auditor"}, "mismatch"),
    "operations/<operation_id>/undo/": action(OPERATOR, "ran", anyway="1"),
    "operations/<operation_id>/reveal/": Route(MEMBERS, APPROVER, "pending", explains=True),
    "operations/<operation_id>/edit/": Route(APPROVER, APPROVER, "pending", explains=True),
    "operations/<operation_id>/standing/": Route(APPROVER, APPROVER, "pending", explains=True),
    "devices/": Route(MEMBERS),
    "devices/subscribe/": Route(post=MEMBERS),
    "devices/check/": Route(post=SIGNED_IN),
    "devices/<device_id>/test/": Route(post=MEMBERS, about="guesses"),
    "devices/<device_id>/remove/": Route(post=MEMBERS, about="guesses"),
    "signing/": Route(MEMBERS, MEMBERS),
    "signing/keys/": Route(MEMBERS),
    "standing/": Route(MEMBERS),
    "standing/<standing_id>/endorse/": action(APPROVER, "proposal", get=NOBODY),
    "standing/<standing_id>/revoke/": action(SEE_IT - {"auditor"}, "proposal", get=NOBODY),
    "delegation/": Route(APPROVER, APPROVER),
    "delegation/<delegation_id>/end/": action(APPROVER, "delegation", get=NOBODY),
}

CONSOLE = {
    "agents/": Route(OPERATORS | ADMIN),
    "agents/new/": change(OPERATORS, get=OPERATORS, agent="bot", classes="read", lifetime="1"),
    "agents/<token_id>/": Route(OPERATOR, about="token"),
    "agents/<token_id>/access/": change(OPERATOR, "oauth_token", access="changes", changes="write"),
    "agents/<token_id>/disconnect/": change(OPERATOR, "token"),
    "people/": admin(),
    "people/groups/": admin(),
    "people/grants/": admin(),
    "people/grants/new/": change(ADMIN, "grant", get=ADMIN, **GRANT),
    "people/grants/<key>/": change(ADMIN, "grant", get=ADMIN, **GRANT),
    "people/grants/<key>/remove/": change(ADMIN, "grant", get=ADMIN, based_on="{version}"),
    "setup/": admin(post=ADMIN),
    "setup/self-approval/": change(ADMIN, "grant", get=ADMIN, allow="yes", based_on="{version}"),
    # The world's admin is no operator, and so is offered no write.
    "setup/write/": admin(post=ADMIN),
    "people/tokens/": admin(),
    "people/access/": admin(query="operator=operator&agent=assistant"),
    "people/invite/": change(ADMIN, get=ADMIN, roles="admin"),
    "people/invitations/<invitation_id>/withdraw/": change(ADMIN, "invitation"),
    "people/<user_id>/": change(ADMIN, "person", get=ADMIN, roles="admin"),
    "people/<user_id>/recovery/": change(ADMIN, "person"),
    "configuration/": change(
        ADMIN, "version", get=ADMIN, step="apply", source="{source}", based_on="{version}"
    ),
    "configuration/versions/": admin(),
    "configuration/versions/<number>/": admin("version"),
    "configuration/versions/<number>/review/": Route(post=ADMIN, about="version"),
    "configuration/secrets/": change(ADMIN, get=ADMIN, name="new", value="value"),
    "configuration/secrets/<name>/delete/": change(ADMIN, "secret"),
    "control/": admin(),
    "control/revoke/": change(
        ADMIN, "token", get=ADMIN, query="kind=token&name={token_id}", **TOKEN
    ),
    "control/restore/": change(ADMIN, "revoked_token", **TOKEN),
}

TARGETS = {
    "targets/": admin(),
    "targets/_new/": admin(post=ADMIN),
    "targets/<name>/": admin("target"),
    "targets/<name>/change/": admin("target", post=ADMIN),
    "targets/<name>/remove/": change(ADMIN, "target", get=ADMIN, version="{version}"),
    "targets/<name>/refresh/": Route(post=ADMIN, about="target"),
    "targets/<name>/classes/": Route(post=ADMIN, about="target"),
    "targets/<name>/grant/": change(
        ADMIN, "target", to="group:staff", classes="read", resources="x-*", version="{version}"
    ),
    "targets/<name>/review/": change(ADMIN, "target", get=ADMIN, hash="{hash}"),
    # The bank is no HTTP target, so even an admin finds nothing here.
    "targets/<name>/operations/": Route(ADMIN, ADMIN, "target", may_be_empty=True),
    "targets/<name>/tool/": admin("target", "tool=set_limit"),
    "targets/<name>/pair/": admin("target", "tool=set_limit", post=ADMIN),
    "targets/<name>/probe/": admin("target", "tool=get_account", post=ADMIN),
}

# The bank takes no account, so there is nothing to connect. tests/accounts has such targets.
CONNECTIONS = {
    "connections/": Route(OPERATORS | ADMIN),
    "connections/<name>/": Route(OPERATORS | ADMIN, OPERATORS | ADMIN, "target", may_be_empty=True),
    "connections/<name>/end/": Route(post=OPERATORS | ADMIN, about="target", may_be_empty=True),
    "connections/<name>/callback/": Route(MEMBERS, about="target", may_be_empty=True),
    "connections/<name>/client.json": Route(ANYONE, about="target", may_be_empty=True),
}

AUDIT = {
    "audit/": Route(OVERSEERS, OVERSEERS),
    "audit/export/": Route(post=OVERSEERS, form={"format": "jsonl"}),
    "audit/operations/<operation_id>/": Route(OVERSEERS, about="ran"),
    "audit/configuration/<number>/": Route(OVERSEERS, about="version"),
    "audit/chain/": Route(OVERSEERS),
    "audit/chain/checkpoint/": Route(post=OVERSEERS),
    "audit/receipts/<operation_id>/": Route(SEE_IT, about="ran"),
    "audit/receipts/<operation_id>/download/": Route(SEE_IT, about="ran"),
}

OVERSIGHT = {
    "insights/": Route(APPROVER | OVERSEERS),
    "notifications/": admin("channel"),
    "notifications/_new/": change(ADMIN, "channel", get=ADMIN, query="kind=slack", **CHANNEL),
    "notifications/<name>/": change(ADMIN, "channel", get=ADMIN, **CHANNEL),
    "notifications/<name>/remove/": change(ADMIN, "channel", get=ADMIN, based_on="{version}"),
    "notifications/<name>/test/": change(ADMIN, "channel"),
}

API = {
    "api/v1/schema/": PUBLIC,
    "api/v1/operations/": Route(MEMBERS | {"newcomer", "agent", "chief's agent"}),
    "api/v1/operations/<operation_id>/": Route(SEE_IT | {"agent"}, about="pending"),
    "api/v1/operations/<operation_id>/decisions/": change(APPROVER, "pending", **DECISION),
    "api/v1/revocations/": change(ADMIN, "token", get=ADMIN, **TOKEN),
    "api/v1/restorations/": change(ADMIN, "revoked_token", **TOKEN),
    "api/v1/audit/events/": Route(OVERSEERS),
}

ACCOUNTS = {
    "accounts/login/": PUBLIC,
    "accounts/logout/": PUBLIC,
    "accounts/reauthenticate/": PERSONAL,
    "accounts/password/change/": PERSONAL,
    "accounts/email/": PERSONAL,
    "accounts/password/set/": PUBLIC,
    "accounts/recover/<uidb64>/<token>/": PUBLIC,
    "accounts/invitation/<secret>/": PUBLIC,
    "accounts/first-admin/<secret>/": PUBLIC,
    "accounts/sso/": PUBLIC,
    "accounts/sso/confirm/": PERSONAL,
    "accounts/sso/link/": PERSONAL,
    "accounts/sso/join/": PUBLIC,
    "accounts/sso/callback/": PUBLIC,
    "accounts/2fa/": PERSONAL,
    "accounts/2fa/authenticate/": PUBLIC,
    "accounts/2fa/reauthenticate/": PERSONAL,
    "accounts/2fa/totp/activate/": PERSONAL,
    "accounts/2fa/totp/deactivate/": PERSONAL,
    "accounts/2fa/recovery-codes/": PERSONAL,
    "accounts/2fa/recovery-codes/generate/": PERSONAL,
    "accounts/2fa/webauthn/": PUBLIC,
    "accounts/2fa/webauthn/add/": PERSONAL,
    "accounts/2fa/webauthn/login/": PUBLIC,
    "accounts/2fa/webauthn/reauthenticate/": PERSONAL,
    "accounts/2fa/webauthn/keys/<pk>/remove/": PERSONAL,
}

ALLOW = {"agent": "desk", "classes": "read", "allow": "1"}
CONSENT = Route(OPERATORS, OPERATORS, "client", "{authorization}", ALLOW, changes=True)
SERVICE = {
    ".well-known/oauth-protected-resource": PUBLIC,
    ".well-known/oauth-protected-resource/mcp": PUBLIC,
    ".well-known/oauth-protected-resource/mcp/": PUBLIC,
    ".well-known/oauth-protected-resource/": PUBLIC,
    ".well-known/oauth-authorization-server": PUBLIC,
    ".well-known/oauth-authorization-server/": PUBLIC,
    "oauth/authorize": CONSENT,
    "authorize": CONSENT,
    "token": PUBLIC,
    "register": PUBLIC,
    "oauth/token": PUBLIC,
    "oauth/register": PUBLIC,
    "oauth/revoke": PUBLIC,
    "manifest.webmanifest": PUBLIC,
    "service-worker.js": PUBLIC,
    ".well-known/jwks.json": PUBLIC,
    "healthz": PUBLIC,
    "readyz": PUBLIC,
    "metrics": Route(),  # It has a token of its own.
}

SECTIONS = {
    "inbox": INBOX,
    "console": CONSOLE,
    "targets": TARGETS,
    "connections": CONNECTIONS,
    "audit": AUDIT,
    "oversight": OVERSIGHT,
    "api": API,
    "accounts": ACCOUNTS,
    "service": SERVICE,
}
