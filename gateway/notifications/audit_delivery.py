"""Sign checkpoints on time, and carry them and the events out of the database."""

import os
from base64 import b64encode
from functools import partial
from typing import Any

import orjson
from django.utils import timezone

from audit import checkpoints, export, feeds, merkle, stored
from audit.errors import Invalid
from audit.feeds import Undelivered
from audit.models import Checkpoint
from audit.tree import StoredTree
from gateway.catalog import rulebook
from gateway.config.audit import Webhook

from . import errors, posting

EVENTS_A_REQUEST = 500
BYTES_A_REQUEST = 1024 * 1024


def sign(workspace: str) -> None:
    every = rulebook.current(workspace).document.audit.checkpoints.every
    size = stored.size(workspace)
    feeds.serve(
        workspace, "signing", str(every), size, lambda _: checkpoints.issue(workspace).size, every
    )


def send_checkpoint(workspace: str) -> None:
    """Only the latest: it covers all that the ones before it did."""
    settings = rulebook.current(workspace).document.audit.checkpoints
    if (latest := checkpoints.latest(workspace)) is None:
        return
    if path := settings.file:
        feeds.serve(
            workspace, "checkpoints.file", path, latest.size, lambda _: _append(path, latest)
        )
    if hook := settings.webhook:
        step = partial(_post_checkpoint, hook, latest)
        feeds.serve(workspace, "checkpoints.webhook", hook.url, latest.size, step)


def send_events(workspace: str) -> None:
    if hook := rulebook.current(workspace).document.audit.siem:
        size = stored.size(workspace)
        feeds.serve(workspace, "siem", hook.url, size, partial(_post_events, workspace, hook))


def _append(path: str, checkpoint: Checkpoint) -> int:
    note = checkpoint.note.encode()
    try:
        with open(path, "ab", buffering=0) as file:
            length = file.tell()
            if file.write(note) != len(note):
                file.truncate(length)  # Half a note would make the whole file unreadable.
                raise Undelivered(f"Cannot write {path}: the disk is full.")
            os.fsync(file.fileno())
    except OSError as error:
        raise Undelivered(f"Cannot write {path}: {error.strerror}.") from None
    return checkpoint.size


def _post_checkpoint(hook: Webhook, checkpoint: Checkpoint, position: int) -> int:
    workspace, previous = checkpoint.workspace, max(position, 0)
    head = checkpoints.tree_head(checkpoint)
    proof = merkle.consistency_proof(previous, head.size, StoredTree(workspace).subtree)
    if previous:
        sent = Checkpoint.objects.filter(workspace=workspace, size=previous).first()
        old_root = checkpoints.tree_head(sent).root if sent else b""
        if not merkle.extends(head.root, head.size, old_root, previous, proof):
            raise Invalid(f"The audit no longer extends the checkpoint of {previous} events.")
    data = {
        "checkpoint": checkpoint.note,
        "previous_size": previous,
        "consistency": [b64encode(step).decode() for step in proof],
    }
    _post(workspace, hook, "checkpoints.webhook", "checkpoint", head.root.hex(), data)
    return head.size


def _post_events(workspace: str, hook: Webhook, position: int) -> int:
    rows = stored.of(workspace).filter(seq__gt=position).order_by("seq")
    events: list[dict[str, Any]] = []
    size, last = 0, ""
    for seq, event_hash, line in rows.values_list("seq", "hash", "line")[:EVENTS_A_REQUEST]:
        size += len(line)
        if events and size > BYTES_A_REQUEST:
            break
        events.append(export.readable(line))
        position, last = seq, event_hash
    if events:
        _post(workspace, hook, "siem", "events", f"{last}_{len(events)}", {"events": events})
    return max(position, 0)


def _post(
    workspace: str, hook: Webhook, setting: str, kind: str, identity: str, data: dict[str, Any]
) -> None:
    data = {"workspace": workspace, **data}
    body = orjson.dumps({"type": f"audit.{kind}", "timestamp": timezone.now(), "data": data})
    try:
        headers = posting.signature(workspace, hook.secret, f"{kind}_{identity}", body)
        response = posting.post(hook.url, body, headers, hook.network, f"audit.{setting}")
        posting.require_success(response, "The webhook")
    except errors.Undelivered as error:
        raise Undelivered(str(error)) from None
