from pathlib import Path

import click

from gateway.site import backups


@click.group("backup")
def command() -> None:
    """The database and its keys, in one file."""


@command.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def create(file: Path) -> None:
    """Write a backup. The gateway can keep running."""
    backups.create(file)
    click.echo(f"Wrote {file}. It holds the keys: guard it like the gateway itself.")


@command.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(file: Path) -> None:
    """Restore into an empty installation, before any of its processes is started."""
    _report(backups.restore(file))


@command.command()
def settle() -> None:
    """Run this first after restoring the database by other means, such as a snapshot."""
    _report(backups.settle())


def _report(unfinished: int) -> None:
    click.echo(
        f"Writes are paused. {unfinished} unfinished operation(s) are now unknown, and will be "
        "settled by reading.\nRepeat any revocation made since the backup, look at Needs "
        "attention, then run `counterseal restore writes`."
    )
