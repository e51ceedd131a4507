import click

from gateway.site import storage


@click.command("migrate")
def command() -> None:
    """Create the schema and the keys, or bring the schema up to date."""
    storage.prepare(upgrade=True)
    click.echo("The database is up to date.")
