"""Claims shaped as Microsoft's references for ID and access tokens describe them."""

import time

import pytest

from gateway.identity.credentials import authenticate
from gateway.identity.models import User
from gateway.mcp import challenges
from gateway.operations.control import revocation

from .helpers import audited, person, who
from .test_company_tokens import change
from .test_single_sign_on import access, arrive

pytestmark = pytest.mark.django_db

TENANT, OID = "7a1c0d52-0000-4000-8000-000000000001", "5e9b3f10-0000-4000-8000-000000000002"
CLIENT = "c41d77aa-0000-4000-8000-000000000003"
NAME = "sam@corp.example"
V1_ISSUER = f"https://sts.windows.net/{TENANT}/"
ACCESS = {"sub": "per-api", "oid": OID, "tid": TENANT, "aud": "api://cs", "scp": "read write"}
V2, V1 = ACCESS | {"azp": CLIENT}, ACCESS | {"appid": CLIENT, "iss": V1_ISSUER}
POINTER = {
    "_claim_names": {"groups": "src1"},
    "_claim_sources": {"src1": {"endpoint": "https://graph.test/getMemberObjects"}},
}


@pytest.fixture
def entra(sso, company, settings):
    sso.claims |= {"oid": OID, "tid": TENANT, "preferred_username": NAME, "email": "S@corp.example"}
    change(settings, jwt_audience="api://cs", jwt_scope_prefix="api://cs/")
    return sso


def address():
    return User.objects.get(username=NAME).email


def test_the_address_follows_the_provider_without_email_verified(entra):
    arrive()
    assert address() == "s@corp.example"
    entra.claims["email"] = "new@corp.example"
    arrive()
    arrive()
    assert address() == "new@corp.example" and len(audited("email.changed")) == 1


@pytest.mark.parametrize(
    "claims",
    [
        {"email": None},
        {"email": "no address"},
        {"email": ["a@corp.example"]},
        {"email": "a@corp.example\nBcc: b@corp.example"},
        {"email": "other@corp.example", "email_verified": False},
    ],
    ids=str,
)
def test_a_missing_or_doubted_address_leaves_the_known_one(entra, claims):
    arrive()
    entra.claims |= claims
    assert who(arrive()) == NAME and address() == "s@corp.example"


def test_without_an_email_claim_the_profile_or_the_sign_in_name_serves(entra):
    del entra.claims["email"]
    entra.documents["/userinfo"] = (503, {}, {})
    arrive()
    assert address() == NAME
    entra.documents, entra.profile = {}, {"email": "profile@corp.example"}
    arrive()
    assert address() == "profile@corp.example"


def test_an_address_never_joins_accounts(entra):
    admin = person("ada", "admin").user
    User.objects.filter(pk=admin.pk).update(email="s@corp.example")
    assert who(arrive()) == NAME and access(NAME) == {"default": (["operator"], ["staff"])}


@pytest.mark.parametrize("overage", [POINTER, {"hasgroups": True}], ids=["pointer", "flag"])
def test_too_many_groups_refuse_the_sign_in_and_change_nothing(entra, overage):
    arrive()
    entra.claims |= {"groups": None, "email": "new@corp.example", **overage}
    entra.documents["/userinfo"] = (503, {}, {})

    browser = arrive()

    assert who(browser) is None
    assert "above 200" in browser.last.text and "assigned to the application" in browser.last.text
    assert access(NAME) == {"default": (["operator"], ["staff"])} and address() == "s@corp.example"
    # A token's groups are never read, so their absence takes nothing away.
    assert authenticate(entra.sign(V2 | overage)).name == NAME


def test_app_roles_are_a_remedy_for_too_many_groups(entra, settings):
    settings.SIGNIN = settings.SIGNIN.model_copy(update={"oidc_groups_claim": "roles"})
    entra.claims |= {"groups": None, "roles": ["Staff"], **POINTER}
    assert who(arrive()) == NAME


def test_too_many_groups_do_not_matter_where_groups_give_nothing(entra, settings):
    arrive()
    settings.SIGNIN = settings.SIGNIN.model_copy(update={"oidc_groups": {}})
    entra.claims |= {"groups": None, **POINTER}
    assert who(arrive()) == NAME


def test_an_account_that_tokens_reached_by_name_keeps_them_and_its_revocation(entra, settings):
    change(settings, jwt_user_claim="oid")
    person(OID, "operator")
    assert authenticate(entra.sign(V2)).name == OID
    assert who(arrive()) == NAME
    assert authenticate(entra.sign(V2)).name == OID
    revocation.revoke("default", "operator", OID, actor="host")
    assert authenticate(entra.sign(V2)) is None


@pytest.mark.parametrize("user_claim", ["sub", "oid"])
@pytest.mark.parametrize("claims", [V1, V2], ids=["v1", "v2"])
def test_oid_leads_from_a_token_to_whoever_signed_in_with_it(entra, settings, claims, user_claim):
    change(settings, jwt_issuer=claims.get("iss", entra.url), jwt_user_claim=user_claim)
    assert authenticate(entra.sign(claims)) is None
    arrive()

    caller = authenticate(entra.sign(claims))

    assert (caller.name, caller.agent, caller.classes) == (NAME, CLIENT, {"read", "write"})
    for stranger in ({"oid": "an application's own"}, {"tid": "another"}, {"oid": [OID]}):
        assert authenticate(entra.sign(claims | stranger)) is None


def test_another_issuers_oid_means_nothing_without_the_tenant(entra, settings):
    arrive()
    change(settings, jwt_issuer="https://other.test")
    assert authenticate(entra.sign(V2 | {"iss": "https://other.test", "tid": None})) is None


def test_an_oid_that_two_accounts_claim_leads_to_neither(entra, caplog):
    arrive()
    entra.claims |= {"sub": "u-2", "preferred_username": "twin"}
    assert who(arrive()) == "twin"
    assert authenticate(entra.sign(V2)) is None and "several accounts" in caplog.text


def test_only_entra_may_leave_out_the_prefix(entra):
    arrive()
    other = V2 | {"tid": None, "scp": "api://cs/read write"}
    assert authenticate(entra.sign(other)).classes == {"read"}


def test_prefixed_scopes_are_advertised_and_our_own_server_knows_them(
    entra, settings, client, olivia, app
):
    def advertised():
        return client.get("/.well-known/oauth-protected-resource").json()["scopes_supported"]

    assert {"read", "api://cs/read"} <= set(advertised())
    assert 'scope="read"' in challenges.unauthenticated(had_token=False)
    change(settings, jwt_preferred=True)
    assert advertised() == [f"api://cs/{n}" for n in ("read", "write", "operate", "destructive")]
    assert 'scope="api://cs/read"' in challenges.unauthenticated(had_token=False)
    assert "The client wants this" in olivia.get(app.url(scope="api://cs/write")).text


@pytest.mark.parametrize(
    ("claim", "seconds", "accepted"),
    [
        ("iat", 45, True),
        ("nbf", 45, True),
        ("exp", -20, True),
        ("nbf", 200, False),
        ("exp", -90, False),
    ],
)
def test_clocks_may_differ_by_a_minute(entra, claim, seconds, accepted):
    arrive()
    skewed = {claim: int(time.time()) + seconds}
    entra.claims |= skewed
    assert bool(who(arrive())) == bool(authenticate(entra.sign(V2 | skewed))) == accepted


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({"exp": 1}, "expired"),
        ({"nbf": 2**33}, "not valid yet"),
        ({"exp": None}, "lacks the claim exp"),
        ({"iss": V1_ISSUER}, "COUNTERSEAL_JWT_ISSUER"),
        ({"aud": "api://other"}, "audience is not api://cs"),
        ({"azp": None}, "names no client"),
        ({"sub": None}, "names no person"),
        ({"oid": "unknown"}, "must sign in once"),
        ({"scp": "User.Read"}, "none of the scopes api://cs/read"),
    ],
    ids=str,
)
def test_the_log_says_why_and_quotes_nothing_of_the_token(entra, caplog, fault, reason):
    arrive()
    token = entra.sign(V2 | fault)
    caller = authenticate(token)
    assert not (caller and caller.classes) and reason in caplog.text
    assert not [part for part in (*token.split("."), OID, NAME) if part in caplog.text]
