from celery import shared_task

from . import database, dispatch, pinning, sweep
from .execution import worker
from .periodic import every


@shared_task(name=dispatch.TASK)
def work(operation_id: str) -> None:
    with database.kept_connection():
        worker.work(operation_id)


@every(1, in_scheduler=True)
def sweep_operations() -> None:
    sweep.run()


@every(300)
def check_pins() -> None:
    pinning.check_all()
