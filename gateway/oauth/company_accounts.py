"""Accounts that belong to the company's OIDC provider, and the access that its groups give."""

import re

from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.auth.models import AnonymousUser
from django.db import transaction
from django.db.models import QuerySet

from audit import chain
from gateway.identity import people
from gateway.identity.errors import Mistake
from gateway.identity.models import Membership, User, Workspace
from gateway.operations.checks import revalidation

from . import account_events, company_claims, invitations, mail_address
from .company_claims import Claims
from .models import DirectoryId, Invitation

ACTOR = "sso"
Granted = dict[str, dict[str, list[str]]]  # by workspace, its "roles" and its "groups"


def is_linked(user: AbstractBaseUser | AnonymousUser) -> bool:
    issuer = settings.SIGNIN.oidc_issuer
    return bool(issuer) and SocialAccount.objects.filter(provider=issuer, user=user.pk).exists()


def arrive(claims: Claims, *, link: User | None, invitation: Invitation | None) -> User:
    """The person behind verified claims, with their access brought up to date.

    People are known by issuer and subject. A name or an address never joins two accounts, because
    at many providers anyone can choose their own.
    """
    company_claims.require_groups(claims)
    granted = _granted(claims)
    identity = {"provider": settings.SIGNIN.oidc_issuer, "uid": claims["sub"]}
    with transaction.atomic():
        account = SocialAccount.objects.select_for_update().filter(**identity).first()
        if account and link and account.user != link:
            raise Mistake("That company account is already linked to someone else.")
        if account is None:
            if not (link or invitation or any(each["roles"] for each in granted.values())):
                raise Mistake("None of your groups has access here. Ask an admin to invite you.")
            account = SocialAccount.objects.create(user=link or _new_user(claims), **identity)
        user: User = account.user
        _follow(user, account.extra_data, granted)
        account.extra_data = granted
        account.save()
        if invitation:
            invitations.accept(invitation, user)
        _note_directory_id(account, claims)
        if (address := _address(claims, user.email)) != user.email:
            mail_address.change(user, address, actor=ACTOR)
        if link:
            # From now on the provider alone decides whether this person may come in.
            user.set_unusable_password()
            user.save(update_fields=["password"])
            account_events.record(user.id, "signin.linked")
    return user


def by_directory_id(claims: Claims) -> QuerySet[SocialAccount]:
    """The accounts that have signed in with this token's `oid`, unless in another tenant."""
    ids = DirectoryId.objects.filter(oid=company_claims.text(claims, "oid"))
    if tenant := company_claims.text(claims, "tid"):
        ids = ids.filter(tenant__in=[tenant, ""])
    issuer = settings.SIGNIN.oidc_issuer
    found: QuerySet[SocialAccount] = SocialAccount.objects.filter(
        provider=issuer, directoryid__in=ids
    )
    return found


def _note_directory_id(account: SocialAccount, claims: Claims) -> None:
    oid, tenant = company_claims.text(claims, "oid"), company_claims.text(claims, "tid")
    if oid and max(len(oid), len(tenant)) <= 191:
        DirectoryId.objects.update_or_create(
            account=account, defaults={"oid": oid, "tenant": tenant}
        )


def _address(claims: Claims, present: str) -> str:
    return company_claims.address(claims) or present or company_claims.likely_address(claims)


def _granted(claims: Claims) -> Granted:
    names = claims.get(settings.SIGNIN.oidc_groups_claim)
    granted: Granted = {}
    for name, accesses in settings.SIGNIN.oidc_groups.items():
        for access in accesses if name in (names if isinstance(names, list) else [names]) else []:
            here = granted.setdefault(access.workspace, {"roles": [], "groups": []})
            here["roles"] += access.roles
            here["groups"] += access.groups
    return granted


def _follow(user: User, before: Granted, now: Granted) -> None:
    """Take back what the provider no longer gives; leave what an admin added."""
    for workspace in sorted({*before, *now}):
        with chain.writing(workspace):
            Workspace.objects.get_or_create(name=workspace)
            member = Membership.objects.filter(workspace=workspace, user=user).first()
            old, new = before.get(workspace, {}), now.get(workspace, {})
            access = {
                key: {*getattr(member, key, [])} - {*old.get(key, [])} | {*new.get(key, [])}
                for key in ("roles", "groups")
            }
            after = people.assign(workspace, user, **access, actor=ACTOR)
            if member and (member.roles, member.groups) != (after.roles, after.groups):
                revalidation.stop_all_void(workspace)


def _new_user(claims: Claims) -> User:
    wanted = claims.get("preferred_username") or claims.get("email") or claims["sub"]
    user = User(username=re.sub(r"[^A-Za-z0-9_.@+-]", "-", str(wanted))[:150])
    if User.objects.filter(username__iexact=user.username).exists():
        raise Mistake(
            f"An account named {user.username} exists. If it is yours, sign in with its password "
            "and link it under Security."
        )
    user.email = _address(claims, "")
    user.set_unusable_password()
    user.save()
    return user
