"""What a push says. Like any message, it is worked out for each attempt."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import orjson
from django.conf import settings
from django.utils import timezone
from django.utils.http import urlencode
from django.utils.translation import gettext, ngettext

from approvals.models import Operation
from gateway.identity import callers
from gateway.identity.models import Membership
from gateway.notifications import content
from gateway.notifications.models import Message
from gateway.operations.reports import awaiting

from .notes import NOTES

# A push service need take only 4,096 bytes. JSON takes at most six for a character.
LONGEST_BODY = 500
LISTED = 3
NOTE_LASTS = timedelta(days=1)


@dataclass(frozen=True)
class Payload:
    title: str
    body: str
    url: str
    tag: str  # A push takes the place of an earlier one with the same tag.
    count: int  # for the icon
    until: datetime  # when it is no longer worth delivering
    urgent: bool = True

    def as_bytes(self) -> bytes:
        body = self.body
        if len(body) > LONGEST_BODY:
            body = body[: LONGEST_BODY - 1] + "\u2026"
        shown = {"title": self.title, "body": body, "url": self.url}
        return orjson.dumps({**shown, "tag": self.tag, "count": self.count})


def waiting(user_id: str) -> dict[str, int]:
    """What this person's inbox counts, in each of their workspaces."""
    rows = Membership.objects.filter(user=user_id, revoked_at=None)
    return {
        row.workspace_id: awaiting.for_me(callers.as_caller(row)).count()
        for row in rows.select_related("user", "workspace")
    }


def of_note(message: Message, name: str) -> Payload:
    note, count = NOTES[name], sum(waiting(message.recipient).values())
    url, until = settings.PUBLIC_URL + note.path, timezone.now() + NOTE_LASTS
    return Payload(gettext(note.title), gettext(note.body), url, name, count, until)


def of_requests(message: Message) -> Payload | None:
    """None if its recipient can no longer decide any of them."""
    items = content.of(message, for_people=True).items
    unexpired = Operation.objects.filter(
        pk__in=[item.data["operation_id"] for item in items], expires_at__gt=timezone.now()
    )
    expiries = dict(unexpired.values_list("pk", "expires_at"))
    items = [item for item in items if item.data["operation_id"] in expiries]
    if not items:
        return None
    counts, workspace = waiting(message.recipient), message.workspace
    if len(items) == 1:
        title, url, lines = items[0].headline, items[0].url, [items[0].summary, items[0].details]
    else:
        title = content.Content(message, items).title
        url = f"{settings.PUBLIC_URL}/?{urlencode({'workspace': workspace})}"
        lines = [item.summary for item in items[:LISTED]]
    # This push replaces the one before, so it must speak for that one too.
    if (more := counts.get(workspace, 0) - min(len(items), LISTED)) > 0:
        lines.append(ngettext("%d more waits for you", "%d more wait for you", more) % more)
    return Payload(
        title=f"{title} \u00b7 {workspace}" if len(counts) > 1 else title,
        body="\n".join(lines),
        url=url,
        tag=f"requests:{workspace}",
        count=sum(counts.values()),
        until=max(filter(None, expiries.values())),
        urgent=any(item.event != "reminder" for item in items),
    )
