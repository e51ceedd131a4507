"""From the web, whatever may weaken a rule with `signature: true` must itself be signed."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.utils import timezone

from approvals.types import Json
from gateway.catalog import rulebook
from gateway.catalog.models import PolicyVersion
from gateway.config import expressions
from gateway.config.policy import Rule
from gateway.identity.callers import Caller
from gateway.identity.errors import Mistake
from gateway.identity.models import Membership

from . import passkeys, signatures
from .statements import Wanted

# The time that the owner has to notice a passkey that is not theirs.
KEY_AGE = timedelta(hours=24)
_previewing: ContextVar[bool] = ContextVar("previewing a change", default=False)


@dataclass(frozen=True)
class Access:
    roles: Collection[str] = ()
    groups: Collection[str] = ()


@contextmanager
def previewing() -> Iterator[None]:
    """For a change that is certain to be rolled back."""
    token = _previewing.set(True)
    try:
        yield
    finally:
        _previewing.reset(token)


def of(workspace: str) -> list[Rule]:
    return [rule for rule in rulebook.current(workspace).document.rules if rule.signature]


def depends_on(rule: Rule, variable: str) -> bool:
    return expressions.mentions(f"${{{{ {expressions.bare(rule.when)}\n}}}}", variable)


def groups_of(rule: Rule) -> set[str]:
    return {*(rule.approvers or ()), *(rule.escalate.to if rule.escalate else ())}


def require_signature(
    workspace: str, admin: str, subject: Json, ways: Sequence[str], *, command: str
) -> None:
    """Call it with the write lock held. Raises Mistake or UnsignedChange, if there are `ways`.

    `command` does the same on the host.
    """
    if _previewing.get() or not ways:
        return
    keys = passkeys.of(workspace, admin, before=_settled_before(workspace))
    if not (keys and passkeys.origin()):
        raise Mistake(
            f"{ways[0]} That takes a signature, by a passkey that you have had for a day. "
            f"`counterseal {command}` on the host needs none."
        )
    why = "This change may weaken a rule that demands a signature, so it takes one too."
    signatures.spend_on_change(Wanted(workspace, admin, [subject], keys), why, ways)


def require_to_change(admin: Caller, member: Membership, after: Access) -> None:
    before = Access(member.roles, member.groups)
    subject = {"set_access": member.user_id, **_as_json(after)}
    ways = list(_gains(admin.workspace, member.user.username, before, after))
    require_signature(admin.workspace, admin.user_id, subject, ways, command="user set")


def require_to_invite(admin: Caller, access: Access) -> None:
    subject = {"invite": _as_json(access)}
    ways = list(_gains(admin.workspace, "Whoever holds the invitation", Access(), access))
    require_signature(admin.workspace, admin.user_id, subject, ways, command="user add")


def require_to_recover(admin: Caller, member: Membership) -> None:
    who, subject = f"Whoever holds the link for {member.user.username}", member.user_id
    ways = list(_gains(admin.workspace, who, Access(), Access(member.roles, member.groups)))
    require_signature(
        admin.workspace, admin.user_id, {"recover": subject}, ways, command="recover password"
    )


def require_to_restore(admin: Caller, member: Membership) -> None:
    who, subject = member.user.username, {"restore": member.user_id}
    ways = list(_gains(admin.workspace, who, Access(), Access(member.roles, member.groups)))
    require_signature(admin.workspace, admin.user_id, subject, ways, command="restore")


def require_to_pin(admin: Caller, target: str, shown_hash: str) -> None:
    """A new tool, or a new argument, can do the same under a name that no rule knows."""
    served = rulebook.current(admin.workspace).targets.get(target)
    if of(admin.workspace) and not (served and served.state.pinned_hash == shown_hash):
        ways = [f"The new definitions of {target!r} may offer a way round a signed rule."]
        subject = {"target": target, "definitions": shown_hash}
        require_signature(admin.workspace, admin.user_id, subject, ways, command="tools approve")


def _gains(workspace: str, who: str, before: Access, after: Access) -> Iterator[str]:
    """A group counts without a role, since an invitation adds to what its holder has."""
    rules = of(workspace)
    roles, groups = {*after.roles} - {*before.roles}, {*after.groups} - {*before.groups}
    for role in sorted(roles & {"admin", "approver"}) if rules else ():
        yield f"{who} gets the role {role}."
    for rule in rules:
        for group in sorted(groups & groups_of(rule)):
            yield f"{who} joins the group {group!r}, which decides under the rule {rule.name!r}."
        asks_anew = "operator" in roles or {*after.groups} != {*before.groups}
        if asks_anew and depends_on(rule, "operator"):
            yield f"{who} may come to ask outside the rule {rule.name!r}, which goes by operator."


def _as_json(access: Access) -> Json:
    return {"roles": sorted({*access.roles}), "groups": sorted({*access.groups})}


def _settled_before(workspace: str) -> datetime:
    """A passkey from before the first such rule was not added in order to loosen one."""
    versions = PolicyVersion.objects.filter(workspace=workspace).order_by("number")
    first = versions.filter(document__contains='"signature":true').values_list("applied_at")
    return max([timezone.now() - KEY_AGE, *(first.first() or ())])
