"""Logs, metrics and traces."""

from typing import Literal

from pydantic import SecretStr

from .environment import Variables, read


class Observability(Variables):
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "INFO"
    metrics_token: SecretStr = SecretStr("")
    otel_endpoint: str = ""


OBSERVABILITY = read(Observability)

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "json": {
            "()": "gateway.site.logs.JsonLines",
            "with_messages": OBSERVABILITY.log_level == "DEBUG",
        }
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    # Libraries stay at WARNING whatever the level: below it they log bodies and tokens.
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "gateway": {"level": OBSERVABILITY.log_level},
        "django": {"handlers": [], "level": "ERROR", "propagate": True},
    },
}
