"""What a token says, which requests carry one, and where it never gets."""

import base64
import json
from datetime import timedelta

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from django.db import connection
from django.utils import timezone

from counterseal_client.attestation import HEADER, NotAttested, Verifier
from gateway.connectors import attestation
from gateway.identity.models import Membership
from gateway.operations.actions import edits, standing, undo
from tests.http_targets.loopback import Loopback
from tests.support.waiting import free_port


class Echo(Loopback):
    """Each answer repeats every token so far, in several spellings."""

    redirect = None

    def answer(self, seen):
        if self.redirect:
            return 307, None, {"location": self.redirect}
        encoded = [base64.b64encode(f"{HEADER}: {each}".encode()).decode() for each in self.tokens]
        return 200, {"plain": self.tokens, "encoded": encoded}, {"etag": " ".join(self.tokens)}

    @property
    def tokens(self):
        return [token for seen in self.seen for token in seen.headers.get_all(HEADER, [])]


@pytest.fixture
def shop():
    with Echo() as running:
        yield running


@pytest.fixture
def verify(gateway):
    def check(seen, token=None, issuer=gateway.url, **options):
        return Verifier(issuer, **{"target": "shop", **options}).verify_request(
            token or seen.headers[HEADER],
            method=seen.method,
            path=seen.path,
            query=seen.target.partition("?")[2],
            content_type=seen.headers["content-type"],
            body=seen.data,
        )

    return check


def test_it_names_who_asked_and_whose_votes_count(gateway, shop, install_shop, refund, verify):
    install_shop(shop, {"name": "two", "when": 'class == "write"', "then": "approve", "quorum": 2})
    gateway.add("third", ["approver"])
    held = refund()
    gateway.approve(held.id, "legal-approver")
    member = gateway.operation(held.id).decisions.get().approver.memberships
    member.update(roles=[])
    gateway.approve(held.id, "third")
    gateway.approve(held.id)
    gateway.settled(held.id)

    proof = verify(*shop.writes, min_approvers=2)
    assert (proof.operation, proof.tool) == (held.id, "refund")
    assert (proof.operator, proof.agent) == ("operator", "assistant")
    assert (proof.approval, proof.approvers) == ("request", ("approver", "third"))
    with pytest.raises(NotAttested, match="needs 3"):
        verify(*shop.writes, min_approvers=3)


def test_a_rule_a_plan_and_a_standing_approval_are_named_as_such(
    gateway, shop, install_shop, refund, verify
):
    def plan(cents):
        step = {"tool": "shop_refund", "arguments": {"order": "7", "body": {"cents": cents}}}
        return gateway.agent().call("submit_plan", title="Refund", steps=[step])

    def last(operation):
        gateway.settled(operation.id)
        proof = verify(shop.writes[-1], min_approvers=0)
        return proof.approval, proof.approvers, proof.plan, proof.standing

    install_shop(shop)
    assert last(refund(50)) == ("rule", (), None, None)
    assert last(unattended := plan(60)) == ("rule", (), unattended.id, None)
    gateway.approve((decided := plan(700)).id)
    assert last(decided) == ("plan", ("approver",), decided.id, None)

    origin = refund(800)
    made = standing.propose(
        gateway.caller("second-approver"),
        origin.id,
        digest=gateway.operation(origin.id).digest,
        within={"body.cents": {"min": 0, "max": 900}},
        max_uses=5,
        max_amount_minor=None,
        until=timezone.now() + timedelta(days=1),
    )
    assert last(refund(900)) == ("standing", ("second-approver",), None, made.pk)
    with pytest.raises(NotAttested, match="kind standing"):
        verify(shop.writes[-1], approvals=["request", "plan"])


def test_after_an_edit_it_names_nobody_who_approved_only_the_old_arguments(
    gateway, shop, install_shop, refund, verify
):
    install_shop(
        shop, {"name": "two", "when": "args.body.cents > 999", "then": "approve", "quorum": 2}
    )
    held = refund(1250)
    gateway.approve(held.id, "legal-approver")
    digest = gateway.operation(held.id).digest
    edits.edit(gateway.caller("approver"), held.id, digest, {"body": {"cents": 50}})
    gateway.approve(held.id, "second-approver")
    gateway.settled(held.id)

    [seen] = shop.writes
    assert (seen.json, verify(seen).approvers) == ({"cents": 50}, ("second-approver",))


def test_an_undo_has_its_own_approval_and_an_inverse_has_its_plans(
    gateway, shop, install_shop, approved, verify
):
    def answer(seen):
        if seen.query.get("note") == "refuse":
            return 400, {}
        if seen.method == "POST":
            cents[seen.path] = seen.json["cents"]
        return 200, {"cents": cents.get(seen.path, 0)}

    shop.answer, cents = answer, {}
    read = {"tool": "refunds", "args": {"order": "${{ args.order }}"}}
    inverse = {"order": "${{ args.order }}", "body": {"cents": "${{ before.cents }}"}}
    install_shop(
        shop,
        reversibility="reversible",
        observe=read | {"state": {"cents": "${{ result.json.cents }}"}},
        expect={"cents": "${{ args.body.cents }}"},
        undo={"tool": "refund", "args": inverse},
    )
    ended = approved()
    assert ended["status"] == "verified"
    undoing = undo.undo(gateway.caller("operator"), ended["operation_id"])
    gateway.settled(undoing.id)
    proof = verify(shop.writes[-1], min_approvers=0)
    assert shop.writes[-1].json == {"cents": 0}
    assert (proof.operation, proof.approval, proof.approvers) == (undoing.id, "rule", ())

    shop.seen.clear()
    asked = [{"order": "7", "body": {"cents": 700}}, {"order": "8", "body": {"cents": 800}}]
    asked[1]["note"] = "refuse"
    steps = [{"tool": "shop_refund", "arguments": each} for each in asked]
    plan = gateway.agent().call("submit_plan", title="Two", steps=steps, on_failure="undo")
    gateway.approve(plan.id)
    gateway.settled(plan.id)
    proofs = [verify(seen) for seen in shop.writes]
    assert [seen.json["cents"] for seen in shop.writes] == [700, 800, 0]
    assert {(p.approval, p.approvers, p.plan) for p in proofs} == {("plan", ("approver",), plan.id)}
    assert len({proof.operation for proof in proofs}) == 3


def test_reads_previews_and_dry_runs_carry_none(gateway, shop, install_shop, refund):
    held_reads = {"name": "look", "when": 'tool == "refunds" && args.order == "7"'}
    observe = {"tool": "refunds", "args": {"order": "1"}, "state": {"n": "${{ result.status }}"}}
    dry = {"args": {"body": {"dry": True}}}
    install_shop(shop, held_reads | {"then": "approve"}, observe=observe, rehearse=dry)
    for held in (refund(), gateway.agent().call("shop_refunds", order="7")):
        gateway.approve(held.id)
        gateway.settled(held.id)

    assert [seen.json for seen in shop.writes] == [{"cents": 1250, "dry": True}, {"cents": 1250}]
    assert {"/orders/1/refunds", "/orders/7/refunds"} < {seen.path for seen in shop.seen}
    assert [seen for seen in shop.seen if HEADER in seen.headers] == shop.writes[1:]


def test_a_target_without_attest_gets_none(shop, install_shop, approved):
    install_shop(shop, attest=False)
    approved()
    assert (len(shop.writes), shop.tokens) == (1, [])


def test_a_keyed_resend_has_a_new_token_for_the_same_operation(
    shop, install_shop, approved, verify
):
    install_shop(shop, idempotency={"header": "Idempotency-Key"})
    shop.lose_reply_to = lambda seen: len(shop.writes) == 1
    ended = approved()

    assert len(set(shop.tokens)) == 2
    assert [verify(seen).operation for seen in shop.writes] == [ended["operation_id"]] * 2


def test_none_is_made_for_a_resend_once_the_approval_no_longer_counts(
    gateway, shop, install_shop, approved
):
    def lose_the_reply_and_the_role(seen):
        Membership.objects.filter(user__username="approver").update(roles=[])
        connection.close()
        return True

    install_shop(shop, idempotency={"header": "Idempotency-Key"})
    shop.lose_reply_to = lose_the_reply_and_the_role
    assert approved()["code"] == "approval_revoked"
    assert len(shop.tokens) == 1


def test_it_does_not_follow_a_redirect_to_another_origin(shop, install_shop, approved):
    install_shop(shop)
    with Echo() as elsewhere:
        shop.redirect = f"{elsewhere.url}/orders/1042/refunds"
        approved()
    assert (len(shop.tokens), elsewhere.seen) == (1, [])


def test_one_that_the_target_repeats_is_masked_then_and_later(
    gateway, shop, install_shop, approved
):
    install_shop(shop)
    ended = approved()
    later = gateway.agent().call("outlet_refunds", order="1042")

    [token] = shop.tokens
    heard = json.dumps([ended, later.body, gateway.events()], default=str)
    assert [part for part in token.split(".") if part in heard] == []
    assert later.data["plain"] == ["[masked]"]
    assert "[masked]" in later.data["encoded"][0]


def test_an_agent_cannot_send_one_of_its_own(gateway, shop, install_shop, refund):
    install_shop(shop)
    own = {HEADER: "the agent's"}
    raw = {"method": "POST", "path": "/orders/1042/refunds", "body": {"cents": 50}}
    assert refund(50, **own).code == "invalid_arguments"
    assert gateway.agent().call("shop_request", headers=own, **raw).is_error
    assert shop.seen == []

    call = {"name": "shop_refunds", "arguments": {"order": "1042"}}
    gateway.agent().post("tools/call", call, headers=own)
    assert (len(shop.seen), shop.tokens) == (1, [])


def test_only_the_gateways_own_key_and_algorithm_are_believed(
    gateway, shop, install_shop, approved, verify, settings
):
    install_shop(shop)
    approved()
    [seen], [token] = shop.writes, shop.tokens
    keys = gateway.http.get(f"{gateway.url}/.well-known/jwks.json").json()
    assert set(keys["keys"][0]) == {"kty", "crv", "x", "kid", "alg", "use"}
    claims = jwt.decode(token, options={"verify_signature": False})
    header = {name: jwt.get_unverified_header(token)[name] for name in ("kid", "typ")}
    audit_key = Ed25519PrivateKey.from_private_bytes(settings.KEYRING.signing_key)
    forged = [
        jwt.encode(claims, None, "none", header),
        jwt.encode(claims, keys["keys"][0]["x"], "HS256", header),
        jwt.encode(claims, audit_key, "EdDSA", header),
        attestation.Signer(bytes(32)).sign(claims, b""),
        "not.a.token",
        "ü",
    ]
    for options in ({}, {"keys": keys}):
        assert verify(seen, **options)
        for each in forged:
            with pytest.raises(NotAttested):
                verify(seen, each, **options)

    absent = f"http://127.0.0.1:{free_port()}"
    for options, words in [
        ({"workspace": "elsewhere"}, "Audience"),
        ({"issuer": absent, "keys": keys}, f"issuer is {gateway.url}, not {absent}.*PUBLIC_URL"),
        ({"issuer": absent}, "cannot be fetched"),
    ]:
        with pytest.raises(NotAttested, match=words):
            verify(seen, **options)


def test_a_proxys_page_in_place_of_the_keys_is_a_refusal():
    token = attestation.Signer(bytes(32)).sign({}, b"")
    with Loopback() as proxy:
        proxy.answer = lambda seen: (200, b"<h1>Sign in</h1>")
        with pytest.raises(NotAttested, match="cannot be fetched"):
            Verifier(proxy.url, target="shop").verify_tool_call(token, name="a", arguments={})


def test_the_key_of_a_keys_file_never_changes():
    """Services keep a copy of it."""
    assert (
        attestation.Signer(bytes(32)).public_key["x"]
        == "qfQLzu-7MVljqvmtPEx4_1pYffZyFIznA62CP7YcGfM"
    )
