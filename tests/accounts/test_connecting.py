"""From the button to a stored grant: discovery, the client, and the provider's answer."""

import html
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import jwt
import pytest
from django.db import connection
from django.utils import timezone

from gateway.config.loading import Invalid
from gateway.connectors.oauth import identity
from gateway.connectors.oauth.grants import Tokens
from gateway.connectors.oauth.provider import Client, Provider
from gateway.identity import people
from gateway.operations.setup import secrets
from gateway.vault.models import Authorization, Connection
from tests.support.pages import Page

from .conftest import PAGE, configuration, consent
from .hosted import RESOURCE_METADATA, SERVER_METADATA, Hosted

SECRET = "a client secret, made beforehand: 7&9"


def test_two_operators_share_one_registration_and_each_acts_as_themselves(scene, hosted):
    scene.install()
    scene.connect("teammate", "south")

    assert (scene.whoami(), scene.whoami("teammate")) == ("north", "south")
    (client,) = hosted.clients.values()
    assert client.application_type == "native"
    assert [(each.resource, each.scopes) for each in hosted.asked] == [(hosted.url, ["notes"])] * 2


def test_a_call_without_a_connection_is_refused_with_a_link(scene, hosted, gateway):
    scene.install()
    before = len(hosted.requests)

    for reply in (
        scene.call("whoami", "teammate"),
        scene.call("set_note", "teammate", name="plan", text="x"),
    ):
        assert (reply.code, reply.id) == ("not_connected", None)
        assert gateway.url + PAGE in reply.envelope["reason"]
    assert len(hosted.requests) == before


def test_an_answer_counts_only_in_the_sign_in_that_asked_for_it(scene, gateway, hosted):
    scene.configure()
    answer = scene.leave()

    for other in (scene.tab("teammate"), gateway.client("operator")):
        assert other.get(answer).status_code == 403
    assert scene.tab().get(answer.replace("state=", "state=x")).status_code == 403
    assert scene.tab().get(answer.replace("/notes/", "/other/")).status_code == 403
    assert "/token" not in hosted.requests
    assert scene.tab().get(answer).status_code == 302
    assert Connection.objects.get().owner == gateway.caller("operator").user_id


def test_a_double_tap_and_a_reloaded_answer_make_one_connection(scene, gateway, hosted):
    scene.configure()
    tab = scene.tab()
    form = Page(tab.get(PAGE)).form("/connections/")
    first, second = form.send(tab), form.send(tab)
    assert first["Location"] == second["Location"]
    answer = consent(gateway.http, first["Location"], "north")

    def come_back(_):
        try:
            return tab.get(answer).status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(come_back, range(2))) == [302, 302]
    assert "used before" in tab.get(answer, follow=True).text
    assert hosted.requests.count("/token") == Connection.objects.count() == 1


def test_of_two_tabs_the_later_answer_stands(scene, hosted):
    scene.install()
    one, other = scene.leave(user="south"), scene.leave(user="west")
    for answer in (other, one):
        assert scene.tab().get(answer).status_code == 302

    assert scene.whoami() == "south"
    assert [hosted.has_grant(user) for user in ("north", "west")] == [False, False]


def test_an_old_tab_ends_no_newer_connection(scene):
    scene.install()
    old = Page(scene.tab().get(PAGE)).form("end/")
    scene.connect(user="south", another="1")

    assert "had ended already" in old.send(scene.tab(), follow=True).text
    assert scene.whoami() == "south"


@pytest.mark.parametrize(
    ("advertised", "iss", "accepted"),
    [
        (True, "{}", True),
        (True, None, False),
        (True, "{}/", False),
        (None, "https://elsewhere.example", False),
    ],
)
def test_the_answer_must_name_the_issuer_that_was_asked(scene, hosted, advertised, iss, accepted):
    hosted.documents[SERVER_METADATA]["authorization_response_iss_parameter_supported"] = advertised
    hosted.iss = iss and iss.format(hosted.origin)
    scene.configure()

    assert scene.tab().get(scene.leave()).status_code == (302 if accepted else 400)
    assert ("/token" in hosted.requests) == Connection.objects.exists() == accepted


def test_a_refusal_is_shown_by_its_code_and_only_from_the_right_issuer(scene, hosted):
    scene.configure()
    shown = scene.tab().get(scene.leave(user="nobody")).text
    assert "(access_denied)" in shown
    assert "<b>No" not in html.unescape(shown)

    hosted.iss = "https://elsewhere.example"
    assert "access_denied" not in scene.tab().get(scene.leave(user="nobody")).text


def test_a_late_answer_and_one_for_former_settings_are_not_redeemed(scene, hosted):
    scene.configure()
    late = scene.leave()
    Authorization.objects.update(created_at=timezone.now() - timedelta(minutes=16))
    assert "took too long" in scene.tab().get(late).text

    outdated = scene.leave()
    scene.configure(hosted.target(per="operator", resource="https://elsewhere.example"))
    assert "settings changed" in scene.tab().get(outdated).text
    assert "/token" not in hosted.requests


@pytest.mark.parametrize(
    ("document", "changes", "words"),
    [
        (SERVER_METADATA, {"code_challenge_methods_supported": None}, "supports PKCE"),
        (SERVER_METADATA, {"issuer": "https://elsewhere.example"}, "names another issuer"),
        (SERVER_METADATA, {"registration_endpoint": None}, "/connections/notes/callback/"),
        (SERVER_METADATA, {"userinfo_endpoint": "javascript:alert(1)"}, "must be an http"),
        (RESOURCE_METADATA, {"resource": "https://elsewhere.example/mcp"}, "another address"),
    ],
)
def test_metadata_that_cannot_be_used_is_named(scene, hosted, document, changes, words):
    hosted.documents[document] = changes
    scene.configure()

    assert words in scene.refusal()
    assert not hosted.clients


@pytest.mark.parametrize(
    "which", ["issuer", "authorization", "token", "registration", "revocation"]
)
def test_each_discovered_address_goes_through_the_guard(scene, hosted, monkeypatch, which):
    """The name leads to loopback in IPv6, which the target's settings do not allow."""
    from gateway.outbound import guard

    monkeypatch.setattr(guard, "lookup", lambda host, _: ["::1" if "inner" in host else host])
    inner = f"http://inner.test:{hosted.port}"
    if which == "issuer":
        hosted.documents[RESOURCE_METADATA] = {"authorization_servers": [inner]}
    else:
        hosted.documents[SERVER_METADATA] = {f"{which}_endpoint": f"{inner}/x"}
    scene.configure()

    assert "inner.test resolves to ::1, which is a loopback address" in scene.refusal()
    assert not hosted.clients


def test_a_server_without_resource_metadata_is_its_own_issuer(scene, hosted):
    hosted.documents[RESOURCE_METADATA] = None
    assert scene.install(hosted.target(scopes=["notes"])).whoami() == "north"


def test_our_client_document_is_used_where_the_provider_reads_them(scene, hosted, settings):
    hosted.documents[SERVER_METADATA] = {"client_id_metadata_document_supported": True}
    scene.configure()
    settings.PUBLIC_URL = "https://gateway.example"
    document = scene.gateway.http.get(f"{scene.gateway.url}{PAGE}client.json").json()
    assert document["client_id"] == f"https://gateway.example{PAGE}client.json"
    assert (document["client_name"], document["application_type"]) == ("Counterseal", "web")
    hosted.preregister(document["client_id"], *document["redirect_uris"])

    assert scene.install().whoami() == "north"
    assert "/register" not in hosted.requests


def test_a_configured_client_is_not_shown_to_a_new_issuer(scene, hosted, gateway):
    secrets.store("default", "client", SECRET, actor="host")
    hosted.preregister("ours", f"{gateway.url}{PAGE}callback/", SECRET, "client_secret_post")
    scene.install(hosted.target(client_id="ours", client_secret={"secret": "client"}))
    assert "/register" not in hosted.requests

    with Hosted() as other:
        hosted.documents[RESOURCE_METADATA] = {"authorization_servers": [other.origin]}
        assert f"belongs to {hosted.origin}" in scene.refusal("teammate")
        hosted.expire_access_tokens()
        assert scene.whoami() == "north"
        assert other.requests == [SERVER_METADATA]


def test_a_new_issuer_gets_a_new_registration(scene, hosted):
    scene.install()
    with Hosted() as other:
        hosted.documents[RESOURCE_METADATA] = {"authorization_servers": [other.origin]}
        address = scene.tab("teammate").post(PAGE)["Location"]

        assert address.startswith(other.origin)
        assert parse_qs(urlsplit(address).query)["client_id"] == list(other.clients)
        assert not other.clients.keys() & hosted.clients.keys()


def test_a_provider_that_has_forgotten_our_client_gets_a_new_one(scene, hosted, gateway):
    scene.install()
    hosted.clients.clear()
    assert gateway.http.get(scene.tab("teammate").post(PAGE)["Location"]).status_code == 400
    Authorization.objects.update(created_at=timezone.now() - timedelta(minutes=1))

    scene.connect("teammate", "south")
    assert scene.whoami("teammate") == "south"


def test_only_operators_and_admins_connect_and_only_admins_end_anothers(scene, gateway):
    scene.install()
    theirs = {"connection": Connection.objects.get().pk}
    assert scene.tab("approver").post(PAGE).status_code == 403
    assert gateway.client("operator", enforce_csrf_checks=True).post(PAGE).status_code == 403
    scene.tab("teammate").post(f"{PAGE}end/", theirs)
    assert scene.whoami() == "north"

    scene.tab("admin").post(f"{PAGE}end/", theirs)
    assert scene.whoami() == "not_connected"


def test_admins_connect_the_account_that_a_workspace_shares(scene, hosted, gateway):
    scene.configure(target := hosted.target(per="workspace"))
    assert scene.tab().post(PAGE).status_code == 403
    scene.connect("admin", "west")
    assert scene.cli("tools", "approve", "notes", "--yes").exit_code == 0

    assert (scene.whoami(), scene.whoami("teammate")) == ("west", "west")
    assert scene.tab().post(f"{PAGE}end/").status_code == 403
    held = scene.hold()
    assert "shared account" in scene.tab("approver").get(f"/operations/{held}/").text
    gateway.approve(held)
    assert gateway.settled(held)["status"] == "verified"
    assert hosted.writes == [("west", "set_note")]

    scene.configure(target | {"auth": {"oauth": {"per": "operator"}}})
    assert scene.whoami() == "not_connected"


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"auth": {"oauth": {"per": "operator", "token_url": "https://a.example"}}}, "give both"),
        ({"auth": {"oauth": {"per": "operator", "client_secret": {"secret": "s"}}}}, "client_id"),
        ({"auth": {"oauth": {"per": "operator", "parameters": {"state": "1"}}}}, "state is set"),
        ({"read_auth": {"bearer": {"secret": "s"}}}, "read_auth cannot go with oauth"),
    ],
)
def test_settings_that_cannot_work_are_refused(gateway, changes, words):
    with pytest.raises(Invalid, match=words):
        gateway.apply(json.dumps(configuration(Hosted().target() | changes)))


@pytest.mark.parametrize(
    ("id_token", "access", "subject"),
    [
        ({"iss": "https://a.example", "aud": ["us"], "sub": "7"}, None, "7"),
        ({"iss": "https://a.example", "aud": "others", "sub": "7"}, None, None),
        ({"iss": "https://b.example", "aud": "us", "sub": "7"}, None, None),
        (None, {"sub": "8"}, "8"),
        (None, {"sub": "us", "id": "of the token"}, None),
    ],
)
def test_a_token_names_its_person_only_where_it_is_about_one(id_token, access, subject):
    id_token, access = (claims and jwt.encode(claims, "k" * 32) for claims in (id_token, access))
    tokens = Tokens(access or "opaque", None, id_token, None, None)

    person = identity.of(None, Provider("https://a.example", "", ""), Client("us"), tokens)
    assert (person and person.subject) == subject


def test_an_answer_is_for_the_workspace_in_which_it_was_asked_for(scene, hosted, gateway):
    people.assign(
        "elsewhere",
        people.find("default", "operator").user,
        roles=["operator"],
        groups=[],
        actor="host",
    )
    scene.configure()
    gateway.apply(configuration(hosted.target()), "elsewhere")

    back = scene.tab().get(scene.leave(workspace="elsewhere"))
    assert back["Location"] == f"{PAGE}?workspace=elsewhere"
    assert Connection.objects.get().workspace == "elsewhere"
    assert "Not connected" in scene.page()
