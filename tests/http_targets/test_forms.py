"""Form bodies, as the target receives them."""

from email import message_from_bytes, policy
from urllib.parse import parse_qsl

import pytest

from gateway.connectors.http.paths import BadRequest

from .documents import document, imported, request

FORM, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"
TEXT, DEEP = {"type": "string"}, {"style": "deepObject", "explode": True}
LINE = {"type": "object", "properties": {"price": TEXT, "quantity": {"type": "integer"}}}
FIELDS = {
    "name": TEXT,
    "items": {"type": "array", "items": LINE},
    "metadata": {"type": "object", "additionalProperties": TEXT},
    "address": {"type": "object", "properties": {"city": TEXT}},
    "photo": {"type": "string", "format": "binary"},
}


def form(kind=FORM, **more):
    schema = {"type": "object", "properties": FIELDS} | more
    media = {"schema": schema, "encoding": {"items": DEEP, "metadata": DEEP}}
    operation = {"operationId": "op", "requestBody": {"content": {kind: media}}}
    return imported(document({"/a": {"post": operation}}))["op"]


def parts(media_type, data):
    head = f"content-type: {media_type}\r\n\r\n".encode()
    return list(message_from_bytes(head + data, policy=policy.HTTP).iter_parts())


def test_nested_fields_are_sent_in_brackets_where_the_document_says_so():
    body = {"items": [{"price": "a&b", "quantity": 2}, {"price": "c"}], "metadata": {"k": ""}}
    assert parse_qsl(request(form(), body=body).body.decode(), keep_blank_values=True) == [
        ("items[0][price]", "a&b"),
        ("items[0][quantity]", "2"),
        ("items[1][price]", "c"),
        ("metadata[k]", ""),
    ]


def test_an_object_without_a_style_is_sent_as_json():
    sent = request(form(), body={"address": {"city": "Ulm"}})
    assert parse_qsl(sent.body.decode()) == [("address", '{"city":"Ulm"}')]


@pytest.mark.parametrize("kind", [FORM, MULTIPART])
@pytest.mark.parametrize(
    "body", [{"metadata": {"a][b": "1"}}, {"metadata": {"": "1"}}, {"items[0][price]": "x"}]
)
def test_a_key_cannot_spell_another_field(kind, body):
    with pytest.raises(BadRequest, match="square bracket"):
        request(form(kind, additionalProperties=True), body=body)


def test_a_file_is_a_part_with_its_name_type_and_bytes():
    photo = {"filename": "a.png", "media_type": "image/png", "base64": "iVBORw0K"}
    sent = request(form(MULTIPART), body={"name": "Lamp\r\n--", "photo": photo})
    name, file = parts(sent.media_type, sent.body)
    assert name.get_payload(decode=True) == b"Lamp\r\n--"
    assert (file.get_filename(), file.get_content_type()) == ("a.png", "image/png")
    assert file.get_payload(decode=True) == b"\x89PNG\r\n"


@pytest.mark.parametrize(
    "photo",
    [
        {"filename": "../a", "text": ""},
        {"filename": 'a"; name="role', "text": ""},
        {"filename": "a", "text": "", "media_type": "a/b\r\nX: y"},
        {"filename": "a", "base64": "not base64"},
        {"filename": "a", "text": "", "base64": ""},
    ],
)
def test_a_file_that_could_be_read_in_two_ways_is_refused(photo):
    with pytest.raises(BadRequest, match=r"body\.photo"):
        request(form(MULTIPART), body={"photo": photo})
