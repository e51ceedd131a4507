"""Idempotency keys."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any


def key_for(run: str, call_id: str, tool: str, arguments: Mapping[str, Any]) -> str:
    """The same for a replay of one step, and different for any other call.

    Some models name every first call `call_1`, so `run` must tell the runs apart. It must not
    change when a run is resumed.
    """
    if not run or not call_id:
        raise ValueError("A key needs the id of the run and the id of the call.")
    text = json.dumps([run, call_id, tool, dict(arguments)], sort_keys=True)
    return f"{call_id[:64]}:{hashlib.sha256(text.encode()).hexdigest()[:32]}"
