"""Text files as people save them."""

import json


class Unreadable(ValueError):
    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(f"line {line}: {message}" if line else message)
        self.message, self.line = message, line


def decode(data: bytes) -> str:
    """Any Unicode encoding, any line ending. Other encodings would be a guess, and are refused."""
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise Unreadable("this is not UTF-8 or UTF-16; save the file as UTF-8", line) from None
    text = text.lstrip("\ufeff").rstrip("\x1a")
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
