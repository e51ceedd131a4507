"""One JSON object a line. Logs leave the machine, so they hold no arguments, paths or names."""

import json
import logging
import traceback
from datetime import UTC, datetime
from typing import Any

from gateway.operations.process import request_id


class JsonLines(logging.Formatter):
    def __init__(self, *, with_messages: bool) -> None:
        super().__init__()
        self._with_messages = with_messages

    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "request_id": request_id.current() or None,
            # These loggers quote the address, or the error's own words.
            "message": "failed" if self._quotes_input(record) else record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and (error := record.exc_info[1]):
            # An exception's message may quote whatever was being handled.
            line["error"] = repr(error) if self._with_messages else type(error).__name__
            frames = traceback.extract_tb(error.__traceback__)
            line["stack"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
        return json.dumps(line)

    def _quotes_input(self, record: logging.LogRecord) -> bool:
        quoting = record.name in ("django.request", "celery.app.trace")
        return quoting and not self._with_messages
