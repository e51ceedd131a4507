import click

from gateway.site import processes, storage, supervisor


@click.command("scheduler")
def command() -> None:
    """Expire, recover and start periodic work. More than one does no harm."""
    supervisor.end_with_the_supervisor()
    storage.prepare()
    processes.scheduler()
