"""Read evidence as people save it (BOM, CRLF, UTF-16), and never more of it than a limit."""

import codecs
import io
from collections.abc import Iterator
from typing import BinaryIO

from audit.errors import Invalid
from audit.lines import MAX_BYTES


def read_text(file: BinaryIO, limit: int, what: str) -> str:
    data = file.read(limit + 1)
    if len(data) > limit:
        raise Invalid(f"The {what} is larger than {limit // 1024:,} KiB.")
    try:
        return data.decode(_encoding(data)).replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise Invalid(f"The {what} is not text in UTF-8 or UTF-16.") from None


def read_lines(file: io.BufferedReader) -> Iterator[bytes]:
    """Each line in UTF-8. One that is too long is the last, and is cut just past the limit."""
    encoding = _encoding(file.peek(4))
    if encoding == "utf-8-sig":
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


def _encoding(start: bytes) -> str:
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    # Every format here starts with an ASCII character.
    if start[:1] == b"\x00":
        return "utf-16-be"
    return "utf-16-le" if start[1:2] == b"\x00" else "utf-8-sig"
