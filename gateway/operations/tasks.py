from celery import shared_task

from .accounts import ending
from .execution import sweep, worker
from .process import dispatch
from .process.periodic import every
from .upstream import pinning
from .upstream.sessions import reaping


@shared_task(name=dispatch.TASK)
def work(operation_id: str) -> None:
    """The id is only what prompted the message: the oldest due operation goes first."""
    worker.drain()


@every(1, in_scheduler=True)
def sweep_operations() -> None:
    sweep.run()


@every(10)
def reap_sessions() -> None:
    reaping.run()


@every(60)
def revoke_ended_connections() -> None:
    ending.revoke_all()


@every(300)
def check_pins() -> None:
    pinning.check_all()
