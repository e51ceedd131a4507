"""A body of form fields, URL-encoded or multipart.

A binding's `form` holds `fields`, each with its style, and `others`, the style of undeclared ones.
In a multipart form the style may also be `file`, and a field may have a `media_type`.
"""

import base64
import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from urllib3 import encode_multipart_formdata
from urllib3.fields import RequestField

from approvals.types import Json

from . import styles
from .paths import BadRequest

MULTIPART = "multipart/form-data"
# Servers disagree on how a quoted name in a part's header is escaped.
PART_NAME = r'^[^"\\\x00-\x1f]+$'
FILE_NAME = r'^[^"\\/\x00-\x1f]+$'
MEDIA_TYPE = r"^[A-Za-z0-9.+_-]+/[A-Za-z0-9.+_-]+$"
BASE64 = r"^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$"
BYTES = "application/octet-stream"


@dataclass(frozen=True)
class Part:
    name: str
    data: bytes
    media_type: str | None = None
    filename: str | None = None


def parts(form: Json, body: Any) -> list[Part]:
    if not isinstance(body, dict):
        raise BadRequest("body must be an object of form fields")
    return [part for name, value in sorted(body.items()) for part in _parts(form, name, value)]


def url_encoded(fields: list[Part]) -> bytes:
    return urlencode([(part.name, part.data) for part in fields]).encode()


def multipart(fields: list[Part]) -> tuple[bytes, str]:
    """The body and its media type. A second try sends the same bytes."""
    written = []
    for part in fields:
        if not re.fullmatch(PART_NAME, part.name):
            raise BadRequest("a field's name holds a quote, a backslash or a control character")
        written.append(RequestField(part.name, part.data, part.filename))
        written[-1].make_multipart(content_type=part.media_type)
    # No content can hold its own hash, so none can end its part early.
    boundary = hashlib.sha256(repr(fields).encode()).hexdigest()[:48]
    return encode_multipart_formdata(written, boundary)


def decoded(value: Any, what: str) -> bytes:
    try:
        return base64.b64decode(value, validate=True)
    except (TypeError, ValueError):
        raise BadRequest(f"{what} must be base64") from None


def _parts(form: Json, name: str, value: Any) -> Iterator[Part]:
    declared = form["fields"]
    how = declared.get(name)
    if how is None:
        name, how = styles.check_key(name, "body"), form.get("others", {})
    if how.get("style") == "json":
        yield from _texts(styles.pairs(name, value, how), how.get("media_type"))
    elif how.get("style") not in (None, "file"):
        yield from _texts(styles.pairs(name, value, how, declared), None)
    else:
        for item in styles.items(value):
            if how.get("style") and isinstance(item, dict):
                yield _file(name, item, how)
            elif isinstance(item, dict | list):
                yield Part(name, styles.as_json(item).encode(), "application/json")
            else:
                yield Part(name, styles.text(item, name).encode(), how.get("media_type"))


def _texts(pairs: styles.Pairs, media_type: str | None) -> Iterator[Part]:
    return (Part(name, text.encode(), media_type) for name, text in pairs)


def _file(name: str, file: Json, how: Json) -> Part:
    filename, media_type = (
        file.get("filename"),
        file.get("media_type", how.get("media_type", BYTES)),
    )
    if not (isinstance(filename, str) and re.fullmatch(FILE_NAME, filename)):
        raise BadRequest(f"body.{name} needs a filename, without slashes or quotes")
    if not (isinstance(media_type, str) and re.fullmatch(MEDIA_TYPE, media_type)):
        raise BadRequest(f"body.{name}.media_type must be like image/png")
    if ("text" in file) == ("base64" in file):
        raise BadRequest(f"body.{name} needs exactly one of text and base64")
    if "text" in file:
        return Part(name, styles.text(file["text"], name).encode(), media_type, filename)
    return Part(name, decoded(file["base64"], f"body.{name}.base64"), media_type, filename)
