import click

from audit import checks
from gateway.site import processes, storage, supervisor, tracing


@click.command("worker")
def command() -> None:
    """Run approved operations."""
    supervisor.end_with_the_supervisor()
    storage.prepare()
    checks.log_if_unguarded()
    tracing.start("worker")
    processes.worker()
