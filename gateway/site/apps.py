from typing import Any

from django.apps import AppConfig
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created

_IDLE_TIMEOUT = "idle_in_transaction_session_timeout"


def limit_idle_transactions(connection: BaseDatabaseWrapper, **_: Any) -> None:
    """A process that is frozen must not keep a workspace's write lock.

    By a statement, because PgBouncer refuses the start-up parameter `options`.
    """
    own_choice = _IDLE_TIMEOUT in connection.settings_dict["OPTIONS"].get("options", "")
    if connection.vendor == "postgresql" and not own_choice:
        connection.connection.execute(f"SET {_IDLE_TIMEOUT} = '20s'")


class SiteConfig(AppConfig):
    name = "gateway.site"

    def ready(self) -> None:
        from allauth.mfa.models import Authenticator
        from allauth.mfa.signals import authenticator_added
        from django.db.models.signals import post_delete, post_save

        from gateway.identity.models import Membership
        from gateway.notifications import new_passkeys
        from gateway.operations.control import enrolment

        connection_created.connect(limit_idle_transactions)
        authenticator_added.connect(enrolment.passkey_added)
        authenticator_added.connect(new_passkeys.tell_by_push)
        enrolment.added.connect(new_passkeys.tell_by_mail)
        post_delete.connect(enrolment.passkey_deleted, Authenticator)
        post_save.connect(enrolment.membership_saved, Membership)
