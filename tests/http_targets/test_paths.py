import posixpath
from urllib.parse import unquote, urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.connectors.http import requests, routing
from gateway.connectors.http.paths import BadRequest

from .documents import binding, document, imported, request

PATHS = {
    "/repos/{repo}": "deleteRepo",
    "/repos/all": "deleteAll",
    "/repos/{repo}:purge": "purgeRepo",
    "/repos/{repo}/branches/{branch}": "deleteBranch",
    "/repos/{repo}/branches/{branch}/lock": "deleteLock",
    "/files/{stem}.{type}": "deleteFile",
    "/folders/{name}/": "deleteFolder",
}
TOOLS = imported(
    document({path: {"delete": {"operationId": name}} for path, name in PATHS.items()}),
    url="https://api.example/v1",
    path_slashes=["branch"],
    raw=True,
)
RAW = binding(TOOLS["request"])

PIECES = [*"/\\.%?#;: \t\0ab", "..", "%2e", "%2F", "%5c", "%25", "%ff", "．", "／", "all", "ALL"]
TEXT = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=6).map("".join)
THOROUGH = settings(max_examples=500)


def route(path):
    found = routing.normalise(RAW, {"method": "delete", "path": path})[1]
    return found and (found.tool, found.values)


def as_a_lax_server_reads(target):
    """Decodes twice, takes backslashes for slashes, and folds dots and doubled slashes."""
    path = unquote(unquote(urlsplit(target).path)).replace("\\", "/")
    return posixpath.normpath(path).split("/")[1:]


def test_a_path_argument_is_encoded():
    assert (
        request(TOOLS["deleteRepo"], repo="a b?c#d;é%").target
        == "/v1/repos/a%20b%3Fc%23d%3B%C3%A9%25"
    )


@pytest.mark.parametrize(
    "value",
    ["", " ", ".", "..", "..;x", "a/b", "a\\b", "%2e%2e", "a%2Fb", "．．", "a／b", "a\r\nb"],
)
def test_a_path_argument_cannot_leave_its_segment(value):
    with pytest.raises(BadRequest, match="repo "):
        request(TOOLS["deleteRepo"], repo=value)


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("deleteRepo", {"repo": "all"}),
        ("deleteRepo", {"repo": "ALL "}),
        ("deleteRepo", {"repo": "a:purge"}),
        ("deleteBranch", {"repo": "a", "branch": "main/lock"}),
        ("deleteFile", {"stem": "a", "type": "b.c"}),
    ],
)
def test_path_arguments_cannot_spell_another_request(tool, arguments):
    with pytest.raises(BadRequest, match=r"another operation|run into each other"):
        request(TOOLS[tool], **arguments)


def test_a_parameter_that_may_hold_slashes_still_cannot_climb():
    assert request(TOOLS["deleteBranch"], repo="a", branch="fix/b").target.endswith("/fix%2Fb")
    with pytest.raises(BadRequest, match="dot segment"):
        request(TOOLS["deleteBranch"], repo="a", branch="fix/../../b")


def test_a_templates_trailing_slash_is_kept():
    assert route("/folders/a") == ("deleteFolder", {"name": "a"})
    assert request(TOOLS["deleteFolder"], name="a").target == "/v1/folders/a/"


@pytest.mark.parametrize(
    "path",
    ["/repos/A", "/repos/A/", "//repos///A", "/REPOS/A", "/%72epos/%41", "/v1/repos/A", "/repoſ/A"],
)
def test_every_spelling_of_a_path_finds_its_operation(path):
    assert route(path) == ("deleteRepo", {"repo": "A"})


@pytest.mark.parametrize(
    ("path", "found"),
    [
        ("/repos/all", ("deleteAll", {})),
        ("/repos/a%3Apurge", ("purgeRepo", {"repo": "a"})),
        ("/repos/a/branches/fix/b", ("deleteBranch", {"repo": "a", "branch": "fix/b"})),
        ("/repos/a/branches/b/lock", ("deleteLock", {"repo": "a", "branch": "b"})),
        ("/files/a.b.c", ("deleteFile", {"stem": "a.b", "type": "c"})),
        ("/files/a", None),
    ],
)
def test_fixed_text_wins_over_a_parameter(path, found):
    assert route(path) == found


def test_a_path_that_fits_two_operations_equally_is_refused():
    tools = imported(document({"/a/{x}": {"get": {}}, "/a/{y}": {"get": {}}}), raw=True)
    with pytest.raises(BadRequest, match="fits two"):
        routing.normalise(binding(tools["request"]), {"method": "GET", "path": "/a/1"})


@THOROUGH
@given(TEXT)
def test_whatever_a_path_argument_holds_a_lax_server_finds_it_in_its_segment(value):
    try:
        target = request(TOOLS["deleteRepo"], repo=value).target
    except BadRequest:
        return
    assert as_a_lax_server_reads(target) == ["v1", "repos", value]
    assert route(target) == ("deleteRepo", {"repo": value})


@THOROUGH
@given(st.lists(TEXT | st.sampled_from(["repos", "Repos", "v1", "branches"]), max_size=5))
def test_what_is_sent_as_unknown_is_no_known_operation_even_to_a_lax_server(pieces):
    try:
        normal, found = routing.normalise(RAW, {"method": "DELETE", "path": "/" + "/".join(pieces)})
        target = requests.build(RAW, normal).target
    except BadRequest:
        return
    base, *rest = as_a_lax_server_reads(target)
    assert base == "v1"
    assert found or not (len(rest) == 2 and rest[0].lower() == "repos")
