import pytest

from gateway.console.inbox.edit_form import EditForm


def changes(asked, **typed):
    """As a browser posts it: every field, with CRLF for each line break."""
    blank = EditForm(None, asked, editable=[], guarded=False)
    posted = {
        name: typed.get(place[-1], blank.fields[name].text).replace("\n", "\r\n")
        for name, place in blank.places.items()
    }
    form = EditForm(posted, asked, editable=[], guarded=False)
    assert form.is_valid(), form.errors
    return form.changes()


def test_fields_that_were_not_touched_do_not_change():
    asked = {"a": " x\r\ny\rz\n", "b": "", "c": None, "d": 1.0, "e": [{"f": True}], "g": {}}
    assert changes(asked) == {}


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_edited_text_keeps_its_line_endings(ending):
    assert changes({"text": f"a{ending}b"}, text="a\nc") == {"text": f"a{ending}c"}


def test_a_nested_edit_keeps_its_siblings_and_their_types():
    asked = {"id": "7", "body": {"code": "1", "size": 1, "open": True}}
    assert changes(asked, code="2", open="false") == {
        "body": {"code": "2", "size": 1, "open": False}
    }
