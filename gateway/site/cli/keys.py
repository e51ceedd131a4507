import click
from django.conf import settings

from gateway.site import rotation, storage


@click.group("keys")
def command() -> None:
    """The keys that encrypt secrets, tokens, push subscriptions and the content of operations."""


@command.command()
def rotate() -> None:
    """Make a new encryption key, and encrypt again with it. The gateway can keep running."""
    storage.prepare()
    key_id = settings.KEYRING.add_encryption_key()
    click.echo(f"The new key is {key_id}; {rotation.reseal_all()} values were encrypted again.")
