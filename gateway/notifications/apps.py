from django.apps import AppConfig


class NotificationsConfig(AppConfig):
    name = "gateway.notifications"

    def ready(self) -> None:
        from approvals.signals import amended, transitioned
        from gateway.operations.upstream.suspensions import target_suspended

        from . import receivers

        transitioned.connect(receivers.transitioned)
        amended.connect(receivers.amended)
        target_suspended.connect(receivers.suspended)
