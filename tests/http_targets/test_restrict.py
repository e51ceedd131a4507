import pytest

from gateway.config.contracts import Restriction
from gateway.policy import restrict
from gateway.policy.refusals import Refusal

HOSTS = Restriction(hosts=["docs.example", "*.cdn.example", "api.example:8443"])
DOMAINS = Restriction(domains=["acme.example", "*.partner.example"])
FOLDERS = Restriction(folders=["/srv/drafts/", "docs"])


def allowed(restrictions, **arguments):
    try:
        restrict.check(restrictions, arguments)
    except Refusal as refusal:
        assert refusal.code == "forbidden"
        return False
    return True


@pytest.mark.parametrize(
    ("restriction", "value"),
    [
        (HOSTS, "https://docs.example/a?next=https://b.example/@c"),
        (HOSTS, "HTTP://Docs.Example.:8080"),
        (HOSTS, "https://eu.cdn.example/a"),
        (HOSTS, "https://api.example:8443/"),
        (HOSTS, "docs.example"),
        (DOMAINS, "ann@acme.example"),
        (DOMAINS, "Zoë Lee <ZOE+x@Acme.Example>, bo@eu.partner.example"),
        (DOMAINS, ["ann@acme.example", "bo@acme.example"]),
        (FOLDERS, "/srv/drafts"),
        (FOLDERS, "/srv//drafts/./a b..md"),
        (FOLDERS, "docs/a.md"),
    ],
)
def test_a_value_inside_its_limits_passes(restriction, value):
    assert allowed({"to": restriction}, to=value)


@pytest.mark.parametrize(
    ("restriction", "value"),
    [
        (HOSTS, "https://other.example/docs.example"),
        (HOSTS, "https://docs.example.other.example"),
        (HOSTS, "https://notdocs.example"),
        (HOSTS, "https://sub.docs.example"),
        (HOSTS, "https://notcdn.example"),
        (HOSTS, "https://docs.example@other.example"),
        (HOSTS, "https://other.example\\@docs.example"),
        (HOSTS, "https://other.example#.cdn.example"),
        (HOSTS, "https://docs.example/\nhttps://other.example"),
        (HOSTS, "https://docſ.example"),
        (HOSTS, "https://api.example/"),
        (HOSTS, "file://docs.example/notes"),
        (HOSTS, "//docs.example"),
        (DOMAINS, "ann@other.example"),
        (DOMAINS, "ann@acme.example.other.example"),
        (DOMAINS, "ann@notacme.example"),
        (DOMAINS, "ann@acme.example, bo@other.example"),
        (DOMAINS, "bo@other.example ann@acme.example"),
        (DOMAINS, "bo@other.example <ann@acme.example>"),
        (DOMAINS, "ann@acme.example <bo@other.example>"),
        (DOMAINS, "bo%other.example@acme.example"),
        (DOMAINS, "ann@acme.example\nBcc: bo@other.example"),
        (DOMAINS, ["ann@acme.example", "bo@other.example"]),
        (DOMAINS, {"email": "ann@acme.example"}),
        (DOMAINS, 5),
        (DOMAINS, ""),
        (FOLDERS, "/srv/drafts-old/a"),
        (FOLDERS, "/srv/drafts/../keys"),
        (FOLDERS, "/srv/drafts/%2e%2e/keys"),
        (FOLDERS, "/srv/drafts/..\\keys"),
        (FOLDERS, "srv/drafts/a"),
        (FOLDERS, "/docs/a"),
    ],
)
def test_a_value_outside_or_open_to_two_readings_is_refused(restriction, value):
    assert not allowed({"to": restriction}, to=value)


def test_a_dotted_name_reaches_every_item_in_any_letter_case():
    restrictions = {"body.to.email": DOMAINS}
    ours, theirs = "ann@acme.example", "bo@other.example"
    assert allowed(restrictions, body={"to": [{"email": ours}]})
    assert not allowed(restrictions, body={"to": [{"email": ours}, {"email": theirs}]})
    assert not allowed(restrictions, body={"to": [{"email": ours, "EMAIL": theirs}]})
    assert not allowed(restrictions, body={"to": [{"email": ours}, theirs]})


def test_an_optional_argument_may_be_left_out_but_not_every_destination():
    restrictions = {"to": DOMAINS, "cc": DOMAINS}
    assert allowed(restrictions, to="ann@acme.example", cc=None)
    assert not allowed(restrictions, to=[])
    assert allowed({}, to="bo@other.example")
