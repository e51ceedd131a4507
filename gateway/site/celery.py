"""The Celery app: on Redis if there is one, else on a folder."""

from typing import Any

from celery import Celery
from celery.signals import setup_logging
from django.conf import settings


def _broker() -> dict[str, Any]:
    if settings.REDIS_URL:
        # An approval must not hang on a Redis that is down; the sweep publishes it later.
        quick = {"socket_connect_timeout": 1, "socket_timeout": 3, "max_retries": 0}
        return {"broker_url": settings.REDIS_URL, "broker_transport_options": quick}
    queue = settings.DATA_DIR / "broker/queue"
    queue.mkdir(parents=True, exist_ok=True)
    return {
        "broker_url": "filesystem://localhost/",
        "broker_transport": "gateway.site.folder_broker:Transport",
        "broker_transport_options": {
            "data_folder_in": str(queue),
            "data_folder_out": str(queue),
            "polling_interval": 0.03,
        },
    }


# A receiver, even one that does nothing, makes Celery leave our logging alone.
setup_logging.connect(lambda **_: None, weak=False)

# Without Celery's Django fix-up, which would reconnect to the database for every task.
app = Celery("counterseal", fixups=[])
app.conf.update(
    **_broker(),
    accept_content=["json"],
    broker_connection_max_retries=None,
    broker_connection_retry_on_startup=True,
    task_ignore_result=True,
    task_publish_retry=False,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_redirect_stdouts=False,
)
