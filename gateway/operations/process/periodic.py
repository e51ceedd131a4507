"""Work that the scheduler starts."""

from collections.abc import Callable
from dataclasses import dataclass

from celery import shared_task

from . import database

Job = Callable[[], None]


@dataclass(frozen=True)
class Entry:
    job: Job
    seconds: float
    # Run by the scheduler itself, so that it needs neither the broker nor a worker.
    in_scheduler: bool


SCHEDULE: dict[str, Entry] = {}


def every(seconds: float, *, in_scheduler: bool = False) -> Callable[[Job], Job]:
    """Make a function in an app's `tasks.py` a scheduled Celery task. Runs may overlap."""

    def register(job: Job) -> Job:
        def task() -> None:
            with database.kept_connection():
                job()

        name = f"counterseal.{job.__name__}"
        SCHEDULE[name] = Entry(job, seconds, in_scheduler)
        shared_task(name=name)(task)
        return job

    return register
