"""Erase a person: their operations' content, their words, and the link from their id to a name."""

from allauth.account.models import EmailAddress
from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount

from approvals import erasure
from approvals.models import Operation
from audit import chain, events, export
from audit.search import Search
from gateway.identity.models import Membership, User
from gateway.operations.control import retention, revocation

from . import sessions


def operations_of(member: Membership) -> list[str]:
    own = Operation.objects.filter(workspace=member.workspace_id, operator=member.user_id)
    return list(own.values_list("pk", flat=True))


def forget(member: Membership, *, actor: str) -> tuple[int, bool]:
    """Gives the number of operations erased, and whether the account was too.

    The name goes last, so that a run which was interrupted can be repeated.
    """
    workspace, user = member.workspace_id, member.user
    with chain.writing(workspace):
        own = operations_of(member)
        retention.require_ended(own)
        revocation.revoke(workspace, "operator", user.username, actor=actor)
    erased = retention.erase(workspace, own, actor=actor, what="person")
    _erase_words(workspace, user)
    with chain.writing(workspace):
        member.tokens.update(name="")
        events.record(workspace, "person.erased", actor=actor, subject=user.id, count=erased)
        # An account spans workspaces, and each decides for itself.
        gone = Search(kind="person.erased", person=user.id)
        places = user.memberships.values_list("workspace", flat=True)
        everywhere = all(gone.events(place).exists() for place in places)
        if everywhere:
            _erase_account(user)
    return erased, everywhere


def _erase_words(workspace: str, user: User) -> None:
    involved = Search(kind="operation", person=user.id).events(workspace)
    wrote_reason: dict[str, bool] = {}
    for event in map(export.readable, involved.values_list("line", flat=True).iterator()):
        if event.get("actor") == user.id:
            explained = event.get("code") in ("rejected", "settled", "cancelled")
            wrote_reason[event["operation"]] = wrote_reason.get(event["operation"]) or explained
    for operation_id, wrote in wrote_reason.items():
        operation = Operation.objects.get(pk=operation_id)
        erasure.erase_words(operation, user.id, user.username, wrote_reason=wrote)


def _erase_account(user: User) -> None:
    user.username, user.is_active = f"erased-{user.id}", False
    user.email = user.first_name = user.last_name = ""
    user.set_unusable_password()
    user.save()
    for model in (EmailAddress, SocialAccount, Authenticator):
        model.objects.filter(user=user).delete()
    sessions.end_all(user.id)
