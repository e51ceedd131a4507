from django.apps import AppConfig


class OperationsConfig(AppConfig):
    name = "gateway.operations"

    def ready(self) -> None:
        from approvals import plans
        from approvals.signals import transitioned, turn_came
        from gateway.connectors import connected, registry
        from gateway.connectors.base import ON_LIST_CHANGED

        from .accounts import tokens
        from .process import dispatch
        from .records import metrics
        from .upstream import pinning, suspensions
        from .upstream.sessions import joining

        transitioned.connect(dispatch.after_transition)
        turn_came.connect(dispatch.after_turn_came)
        transitioned.connect(metrics.filed)
        transitioned.connect(plans.after_transition)
        transitioned.connect(suspensions.suspend_after_failed_probe)
        ON_LIST_CHANGED.append(pinning.reread_after_list_changed)
        registry.reach_sessions_with(joining.connector_to)
        connected.ConnectedAccount.store = tokens
