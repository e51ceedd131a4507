"""Celery's scheduler, with the jobs that `periodic.every` registered."""

import logging
from typing import Any

from celery.beat import ScheduleEntry, Scheduler
from kombu.exceptions import OperationalError

from gateway.operations.process import database
from gateway.operations.process.periodic import SCHEDULE

logger = logging.getLogger(__name__)


class Jobs(Scheduler):
    max_interval = 1

    def setup_schedule(self) -> None:
        self.update_from_dict(
            {name: {"task": name, "schedule": entry.seconds} for name, entry in SCHEDULE.items()}
        )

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
            else:
                self.app.send_task(entry.name, retry=False, expires=max(job.seconds, 30))
        except Exception as error:
            known = isinstance(error, (*database.UNAVAILABLE, OperationalError))
            logger.error(
                "%s did not run (%s)", entry.name, type(error).__name__, exc_info=not known
            )
