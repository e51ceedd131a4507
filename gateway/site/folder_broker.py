"""Kombu's filesystem transport, made safe against readers and writers that overlap or die.

As it comes, it creates a file and then fills it. A worker that looks in between, or after the
writer was killed, finds it empty and stops with an "unrecoverable error".
"""

import contextlib
import os
import time
import uuid
from functools import cached_property
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import filesystem, virtual
from kombu.utils import json


class Channel(filesystem.Channel):
    # Its table of exchanges is a file with the same weakness. Without broadcasts, memory will do.
    supports_fanout = False

    def get_table(self, exchange: str) -> Any:
        return virtual.Channel.get_table(self, exchange)

    def _put(self, queue: str, message: Any, **kwargs: Any) -> None:  # type: ignore[override]
        draft = Path(self.data_folder_out, f"{time.time_ns()}_{uuid.uuid4()}")
        try:
            draft.write_text(json.dumps(message))
            draft.rename(f"{draft}.{queue}.msg")
        finally:
            draft.unlink(missing_ok=True)

    def _size(self, queue: str) -> int:
        return len(self._messages(queue))

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        # Listed once for all that it finds, so that a full folder is emptied in linear time.
        listed = self._listed[queue] = self._listed.get(queue) or self._messages(queue)
        while listed:
            path = Path(self.data_folder_in, listed.pop())
            # Taken by another worker, or emptied by a power cut: the sweep repeats what is lost.
            with contextlib.suppress(FileNotFoundError, ValueError):
                content = path.read_bytes()
                path.unlink()
                return json.loads(content)
        raise Empty

    @cached_property
    def _listed(self) -> dict[str, list[str]]:
        return {}

    def _messages(self, queue: str) -> list[str]:
        """Newest first."""
        names = os.listdir(self.data_folder_in)
        return sorted((name for name in names if name.endswith(f".{queue}.msg")), reverse=True)


class Transport(filesystem.Transport):
    Channel = Channel
