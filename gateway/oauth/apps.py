from django.apps import AppConfig


class OAuthConfig(AppConfig):
    name = "gateway.oauth"

    def ready(self) -> None:
        from allauth.account import signals as account
        from allauth.mfa import signals as mfa
        from django.db.models.signals import post_save

        from gateway.identity.models import Membership
        from gateway.identity.signals import access_revoked, admin_changed

        from . import receivers

        access_revoked.connect(receivers.end_access)
        admin_changed.connect(receivers.end_invitations)
        post_save.connect(receivers.membership_saved, Membership)
        account.user_logged_in.connect(receivers.signed_in)
        account.authentication_step_completed.connect(receivers.confirmed)
        account.password_changed.connect(receivers.password_changed)
        mfa.authentication_failed.connect(receivers.wrong_code)
        mfa.authenticator_added.connect(receivers.factor_added)
        mfa.authenticator_reset.connect(receivers.factor_added)
        mfa.authenticator_removed.connect(receivers.factor_removed)
