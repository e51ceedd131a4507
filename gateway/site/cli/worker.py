import click

from gateway.site import processes, storage, supervisor, tracing


@click.command("worker")
def command() -> None:
    """Run approved operations."""
    supervisor.end_with_the_supervisor()
    storage.prepare()
    tracing.start("worker")
    processes.worker()
