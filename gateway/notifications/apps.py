from django.apps import AppConfig


class NotificationsConfig(AppConfig):
    name = "gateway.notifications"

    def ready(self) -> None:
        from django.contrib.auth.signals import user_logged_out

        from approvals.signals import amended, transitioned
        from gateway.identity.signals import access_revoked
        from gateway.operations.accounts.refreshing import reconnection_needed
        from gateway.operations.setup.config_warnings import who_takes_push
        from gateway.operations.upstream.suspensions import target_suspended

        from . import receivers

        transitioned.connect(receivers.transitioned)
        amended.connect(receivers.amended)
        target_suspended.connect(receivers.suspended)
        reconnection_needed.connect(receivers.reconnection_needed)
        who_takes_push.connect(receivers.takers_of_push)
        user_logged_out.connect(receivers.signed_out)
        access_revoked.connect(receivers.revoked)
