"""The three kinds of process."""

import logging
import signal
import socket
import sys
import threading
import time
import warnings
from contextlib import suppress

from django.conf import settings
from django.db import connection
from django.utils.module_loading import autodiscover_modules

from gateway.operations.process import database, heartbeats, outages

from . import imports

logger = logging.getLogger(__name__)
# For requests in flight at shutdown.
GRACE_SECONDS = 20


def web(host: str, port: int) -> None:
    with imports.lasting():
        import uvicorn

        from gateway.operations.process import waiting

        from .asgi import application

    # Read now: Django takes a sign-in that it lacks the key for as no sign-in.
    settings.KEYRING.check()

    class Server(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            waiting.release_all()
            await super().shutdown(sockets)

    config = uvicorn.Config(
        application,
        host=host,
        port=port,
        log_config=None,
        access_log=False,
        server_header=False,
        ws="none",
        lifespan="on",
        forwarded_allow_ips=settings.ENV.trusted_proxies,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    # Once it has stopped in good order, uvicorn raises the signal again, to the handler it found.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    Server(config).run()


def worker() -> None:
    """On SIGTERM it finishes what it holds, so that a restart leaves nothing unknown."""
    with imports.lasting():
        from celery.exceptions import SecurityWarning
        from celery.signals import worker_ready, worker_shutting_down

        from gateway.connectors import runtime
        from gateway.operations.execution import late_answers
        from gateway.operations.execution.worker import stopping

        from .celery import app

        autodiscover_modules("tasks")
    # Celery warns root against running pickled messages; this worker accepts only JSON.
    warnings.simplefilter("ignore", SecurityWarning)
    worker_ready.connect(lambda **_: _keep_beating("worker"), weak=False)
    worker_shutting_down.connect(lambda **_: stopping.set(), weak=False)
    app.Worker(
        pool="threads",
        concurrency=settings.WORKER_THREADS,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
        quiet=True,
    ).start()
    late_answers.wait_for_all()
    runtime.shutdown()  # Now, while the end of its sessions can still be recorded.
    with suppress(*database.UNAVAILABLE), database.kept_connection():
        heartbeats.stop()


def scheduler() -> None:
    from .celery import app

    autodiscover_modules("tasks")
    # From now on sweeps are expected, even if none ever finishes.
    with suppress(*database.UNAVAILABLE), database.kept_connection():
        heartbeats.note_progress("scheduler")
    _keep_beating("scheduler")
    app.Beat(scheduler="gateway.site.scheduling:Jobs", quiet=True, socket_timeout=0).run()


def _keep_beating(role: str) -> None:
    def beat() -> None:
        while True:
            try:
                with database.kept_connection():
                    heartbeats.beat(role)
            except Exception as error:  # This thread must last as long as the process.
                outage = outages.behind(error)
                why = outage or type(error).__name__
                logger.warning("The heartbeat was not recorded (%s)", why, exc_info=not outage)
                with suppress(Exception):
                    connection.close()
            time.sleep(heartbeats.EVERY_SECONDS)

    threading.Thread(target=beat, name="heartbeat", daemon=True).start()
