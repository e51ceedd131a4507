from celery import shared_task

from .execution import sweep, worker
from .process import dispatch
from .process.periodic import every
from .upstream import pinning


@shared_task(name=dispatch.TASK)
def work(operation_id: str) -> None:
    """The id is only what prompted the message: the oldest due operation goes first."""
    worker.drain()


@every(1, in_scheduler=True)
def sweep_operations() -> None:
    sweep.run()


@every(300)
def check_pins() -> None:
    pinning.check_all()
