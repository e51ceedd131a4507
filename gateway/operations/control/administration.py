"""What a person changes from a browser. Their role is read again under the write lock, so of two
admins who revoke each other at the same moment, one remains."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from approvals.models import Operation
from gateway.identity import callers, people
from gateway.identity.callers import Caller
from gateway.identity.errors import Mistake
from gateway.identity.models import Membership
from gateway.operations.checks import revalidation, signed_rules
from gateway.operations.records import recording
from gateway.policy.refusals import Code, Refusal

from . import revocation
from .revocation import Effect

# The actor for what is done on the host's command line.
HOST = "host"


@contextmanager
def as_a(role: str, caller: Caller, what: str) -> Iterator[None]:
    """One transaction. `what` names the attempt in the audit if it is refused."""
    with recording.acting(caller, what) as now:
        if not (now.in_browser and role in now.roles):
            raise Refusal(Code.FORBIDDEN, f"This needs the role {role}, and a browser sign-in.")
        yield


def set_access(
    admin: Caller, member: Membership, *, roles: Iterable[str], groups: Iterable[str]
) -> list[Operation]:
    """Gives the waiting operations that this stopped."""
    with as_a("admin", admin, "person.changed"):
        was = Membership.objects.get(pk=member.pk)
        now = people.assign(
            admin.workspace, member.user, roles=roles, groups=groups, actor=admin.user_id
        )
        _keep_an_admin(admin.workspace)
        signed_rules.require_to_change(admin, was, signed_rules.Access(now.roles, now.groups))
        return revalidation.stop_all_void(admin.workspace)


def revoke(admin: Caller, kind: str, name: str, *, dry_run: bool = False) -> Effect:
    with as_a("admin", admin, "revoke"):
        if kind == "operator":
            _keep_an_admin(admin.workspace, without=name)
        if dry_run:
            return revocation.preview(admin.workspace, kind, name)
        return revocation.revoke(admin.workspace, kind, name, actor=admin.user_id)


def restore(admin: Caller, kind: str, name: str) -> bool:
    with as_a("admin", admin, "restore"):
        restored = revocation.restore(admin.workspace, kind, name, actor=admin.user_id)
        if restored and kind == "operator":
            signed_rules.require_to_restore(admin, people.find(admin.workspace, name))
        return restored


def _keep_an_admin(workspace: str, without: str = "") -> None:
    left = callers.members(workspace).values_list("user__username", "roles")
    if not any("admin" in roles and name.lower() != without.lower() for name, roles in left):
        raise Mistake("This would leave the workspace without an admin. Make another one first.")
