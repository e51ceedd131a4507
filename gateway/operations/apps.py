from django.apps import AppConfig


class OperationsConfig(AppConfig):
    name = "gateway.operations"

    def ready(self) -> None:
        from approvals.signals import transitioned

        from . import counters, dispatch

        transitioned.connect(dispatch.after_transition)
        transitioned.connect(counters.filed)
