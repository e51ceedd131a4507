"""Celery's scheduler, with the jobs that `periodic.every` registered."""

import logging
import time
from typing import Any

from celery.beat import ScheduleEntry, Scheduler
from kombu.exceptions import OperationalError

from gateway.operations.process import database, dispatch, heartbeats, outages
from gateway.operations.process.periodic import SCHEDULE

logger = logging.getLogger(__name__)
SWEEP = "counterseal.sweep_operations"


class Jobs(Scheduler):
    max_interval = 1

    def setup_schedule(self) -> None:
        self.update_from_dict(
            {name: {"task": name, "schedule": entry.seconds} for name, entry in SCHEDULE.items()}
        )
        now = time.monotonic()
        self._due = {
            name: now if entry.in_scheduler else now + entry.seconds
            for name, entry in SCHEDULE.items()
        }

    def tick(self, *args: Any, **kwargs: Any) -> float:
        """Celery's own goes by the wall clock, and stands still for as long as that is set back."""
        for name, due in self._due.items():
            now, seconds = time.monotonic(), SCHEDULE[name].seconds
            # More than one period ahead: even this clock went back, as in a restored machine.
            if due <= now or due > now + seconds:
                self._due[name] = now + seconds
                self.apply_entry(self.schedule[name])
        soonest = min(self._due.values(), default=float("inf"))
        return max(0, min(soonest - time.monotonic(), self.max_interval))

    @property
    def producer(self) -> Any:
        """Celery's own would block until the broker is back, and the sweep with it."""
        return None

    def apply_entry(self, entry: ScheduleEntry, producer: Any = None) -> None:
        assert entry.name
        job = SCHEDULE[entry.name]
        try:
            if job.in_scheduler:
                with database.kept_connection():
                    job.job()
                    if entry.name == SWEEP:
                        heartbeats.note_progress("sweep")
            else:
                dispatch.send_task(entry.name, expires=max(job.seconds, 30))
        except Exception as error:
            outage = outages.behind(error)
            known = outage or isinstance(error, OperationalError)
            why = f"{type(error).__name__}: {outage}" if outage else type(error).__name__
            logger.error("%s did not run (%s)", entry.name, why, exc_info=not known)
