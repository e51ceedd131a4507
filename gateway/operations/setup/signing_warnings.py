"""Rules that demand a signature which too few people could give, or that is easily avoided."""

from collections.abc import Iterator

from django.conf import settings

from gateway.catalog.rulebook import Rulebook
from gateway.config.safeyaml import Path
from gateway.identity import callers
from gateway.operations.checks import passkeys, signed_rules


def in_(book: Rulebook) -> Iterator[tuple[Path, str]]:
    for index, rule in enumerate(book.document.rules):
        if not rule.signature:
            continue
        if signed_rules.depends_on(rule, "agent"):
            why = "an operator can connect an agent under any name, with no signature"
            yield ("rules", index, "when"), f"{why}, so this rule can be avoided"
        place = ("rules", index, "signature")
        if not passkeys.origin():
            why = f"nobody can sign at {settings.PUBLIC_URL}: passkeys need HTTPS and a host name"
            yield place, f"{why}; set COUNTERSEAL_PUBLIC_URL"
            continue
        keys = passkeys.live().filter(workspace=book.workspace)
        able = sum(
            "approver" in member.roles
            and (not rule.approvers or not set(member.groups).isdisjoint(rule.approvers))
            for member in callers.members(book.workspace).filter(user__in=keys.values("person"))
        )
        if able < rule.quorum:
            why = f"it needs {rule.quorum} approver(s) with a passkey; there are {able}"
            yield place, f"{why}, and a passkey signs only what is asked for after it was added"
