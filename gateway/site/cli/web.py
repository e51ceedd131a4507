import click

from audit import checks
from gateway.site import processes, storage, supervisor, tracing

from ._address import address_options


@click.command("web")
@address_options
def command(host: str, port: int) -> None:
    """Serve the MCP endpoint, the pages and the API."""
    supervisor.end_with_the_supervisor()
    storage.prepare()
    checks.log_if_unguarded()
    tracing.start("web")
    processes.web(host, port)
