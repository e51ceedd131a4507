import logging
import os

import click

from audit import checks
from gateway.oauth import first_admin
from gateway.site import processes, storage, supervisor, tracing

from ._address import address_options

logger = logging.getLogger(__name__)


@click.command("web")
@address_options
def command(host: str, port: int) -> None:
    """Serve the MCP endpoint, the pages and the API."""
    supervised = supervisor.LIFELINE in os.environ
    supervisor.end_with_the_supervisor()
    storage.prepare()
    checks.log_if_unguarded()
    if not supervised and first_admin.is_needed():
        # Not the link itself: a deployment's logs are read by people who are not to be admins.
        logger.warning("There is no admin yet. `counterseal setup` prints a link that makes one")
    tracing.start("web")
    processes.web(host, port)
