"""The options of `serve` and `web` that settings depend on, and so are read before them."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from gateway.site.folders import default_data_dir

F = TypeVar("F", bound=Callable[..., Any])


def address_options(function: F) -> F:
    host = click.option("--host", default="127.0.0.1", show_default=True)
    port = click.option("--port", type=click.IntRange(1, 65535), default=8000, show_default=True)
    return host(port(function))


def local_url(host: str, port: int) -> str:
    name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)  # noqa: S104
    return f"http://[{name}]:{port}" if ":" in name else f"http://{name}:{port}"


@click.command()
@address_options
@click.option("--demo", is_flag=True)
def _early(**_: Any) -> None: ...


def set_environment(arguments: list[str]) -> None:
    # Mistakes are left for the real command to report.
    given = _early.make_context("", arguments, resilient_parsing=True).params
    if not os.environ.get("COUNTERSEAL_PUBLIC_URL"):
        url = local_url(given["host"] or "127.0.0.1", given["port"] or 8000)
        os.environ["COUNTERSEAL_PUBLIC_URL"] = url
    if given["demo"]:
        os.environ.setdefault("COUNTERSEAL_LOG_LEVEL", "WARNING")
        real = Path(os.environ.get("COUNTERSEAL_DATA_DIR") or default_data_dir())
        os.environ["COUNTERSEAL_DATA_DIR"] = str(real / "demo")
        for name in ("DATABASE_URL", "REDIS_URL", "KEYS_FILE"):
            os.environ.pop(f"COUNTERSEAL_{name}", None)
