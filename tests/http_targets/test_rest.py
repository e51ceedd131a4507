import pytest

from gateway.packs import rest


def answer(json, **headers):
    return {"json": json, "text": "", "status": 200, "headers": headers}


@pytest.mark.parametrize(
    ("reply", "parameter", "found"),
    [
        (answer({"id": 9}, location="https://api.example/v1/things/a%20b?new=1"), "id", "a b"),
        (answer({"id": 9}, location="/jobs/4"), "id", 9),
        (answer({"id": 9, "url": "https://api.example/a/things/x"}), "id", "x"),
        (answer({"id": 9, "url": "https://news.example/about"}), "id", 9),
        (answer({"id": 9, "url": "https://[broken/a/things/x"}), "id", 9),
        (answer({"id": 9, "number": 2}), "index", 2),
        (answer({"id": 9, "thingId": 3}), "thing_id", 3),
        (answer({"data": {"id": 9}}), "thing", 9),
        (answer({"name": "main"}), "branch", "main"),
    ],
)
def test_what_a_post_made_is_found_by_its_location_or_its_fields(reply, parameter, found):
    template = f"/{{owner}}/things/{{{parameter}}}"
    assert rest.rest_locate(reply, template, {"owner": "a"}) == {"owner": "a", parameter: found}


def test_a_write_that_sends_nothing_is_verified_only_by_coming_to_exist():
    fields = {"skip": [], "unseen": [], "unlike": []}
    assert rest.rest_changed(None, {"exists": False}, fields) == {"exists": True}
    assert rest.rest_changed({}, {"exists": True}, fields) == {}


def test_a_field_that_the_document_omits_is_compared_if_a_read_showed_it():
    fields = {"skip": [], "unseen": ["colour"], "unlike": []}
    body = {"colour": "red"}
    before = rest.rest_state(answer({"data": {"colour": "blue"}}), body, fields)
    assert rest.rest_changed(body, before, fields) == {"exists": True, "colour": "red"}
    assert rest.rest_changed(body, {"exists": True}, fields) == {}


def test_a_removal_shows_other_objects_by_name_and_nothing_that_moves():
    found = {
        "id": 1,
        "viewCount": 5,
        "last_seen": 2,
        "fetched": 9,
        "owner": {"id": 7, "login": "ann", "karma": 3},
    }
    assert rest.rest_snapshot(answer(found), ["id"]) == {"exists": True, "id": 1, "owner": "ann"}
