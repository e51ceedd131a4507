from celery import shared_task
from opentelemetry import trace

from .execution import sweep, worker
from .process import database, dispatch
from .process.periodic import every
from .upstream import pinning


@shared_task(name=dispatch.TASK)
def work(operation_id: str) -> None:
    # Without the exception's own words, which may quote the call.
    span = trace.get_tracer(__name__).start_as_current_span(
        "work",
        attributes={"operation": operation_id},
        record_exception=False,
        set_status_on_exception=False,
    )
    with span, database.kept_connection():
        worker.work(operation_id)


@every(1, in_scheduler=True)
def sweep_operations() -> None:
    sweep.run()


@every(300)
def check_pins() -> None:
    pinning.check_all()
