import sys

import click

from gateway.site import doctor


@click.command("doctor")
def command() -> None:
    """Check the installation, and say how to mend what is wrong."""
    problems = 0
    for finding in doctor.examine():
        click.echo(f"{'FAIL' if finding.remedy else 'ok':4}  {finding.subject}: {finding.found}")
        if finding.remedy:
            problems += 1
            click.echo(f"      {finding.remedy}")
    sys.exit(1 if problems else 0)
