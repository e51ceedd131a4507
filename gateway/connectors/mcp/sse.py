"""Server-sent events, parsed as their bytes arrive."""

from ..base import Oversized


class Events:
    def __init__(self, max_bytes: int) -> None:
        self.last_id: str | None = None
        self.retry = 1.0  # seconds
        self.named_an_endpoint = False  # as the HTTP+SSE transport does first
        self._max_bytes = max_bytes
        self.restart()

    def restart(self) -> None:
        """A new stream begins: what the last one left unfinished is dropped."""
        self._line = bytearray()
        self._data = bytearray()
        self._id = self.last_id
        self._after_cr = False

    def feed(self, chunk: bytes) -> list[bytearray]:
        """The data of each event that this chunk completes."""
        if self._after_cr:
            chunk = chunk.removeprefix(b"\n")
        self._after_cr = chunk.endswith(b"\r")
        events = []
        for piece in chunk.splitlines(keepends=True):
            self._line += piece
            if len(self._line) + len(self._data) > self._max_bytes + len(b"data: \r\n"):
                raise Oversized(f"The reply is larger than {self._max_bytes:,} bytes.")
            if piece.endswith((b"\n", b"\r")):
                line, self._line = self._line.rstrip(b"\r\n"), bytearray()
                if line:
                    self._field(line)
                    continue
                if data := self._data.strip():
                    events.append(data)
                self._data, self.last_id = bytearray(), self._id
        return events

    def _field(self, line: bytearray) -> None:
        name, _, value = line.removeprefix(b"\xef\xbb\xbf").partition(b":")
        value = value.removeprefix(b" ")
        if name == b"data":
            self._data += value + b"\n"
        elif name == b"event" and value == b"endpoint":
            self.named_an_endpoint = True
        elif name == b"id":
            self._id = value.decode(errors="replace")
        elif name == b"retry" and value.isdigit() and len(value) < 9:
            self.retry = int(value) / 1000
