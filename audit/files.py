"""Read evidence as people save it (BOM, CRLF, UTF-16), and never more of it than a limit."""

import codecs
import io
import json
from collections.abc import Iterator
from typing import BinaryIO

from audit.errors import Invalid
from audit.lines import MAX_BYTES


def read_text(file: BinaryIO, limit: int, what: str) -> str:
    data = file.read(limit + 1)
    if len(data) > limit:
        raise Invalid(f"The {what} is larger than {limit // 1024:,} KiB.")
    try:
        return data.decode(json.detect_encoding(data)).replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise Invalid(f"The {what} is not text in UTF-8 or UTF-16.") from None


def read_lines(file: io.BufferedReader) -> Iterator[bytes]:
    """Each line in UTF-8. One that is too long is the last, and is cut just past the limit."""
    encoding = json.detect_encoding(file.peek(4))
    if encoding.startswith("utf-8"):
        if file.peek(3).startswith(codecs.BOM_UTF8):
            file.read(3)
        lines = iter(lambda: file.readline(MAX_BYTES + 1), b"")
    else:
        text = io.TextIOWrapper(file, encoding, errors="replace", newline="\n")
        lines = (line.encode() for line in iter(lambda: text.readline(MAX_BYTES + 1), ""))
    for line in lines:
        yield line
        if len(line) > MAX_BYTES:
            return
