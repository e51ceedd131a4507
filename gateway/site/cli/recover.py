import click

from gateway.identity.errors import Mistake
from gateway.identity.models import User
from gateway.oauth import recovery
from gateway.operations.control.administration import HOST
from gateway.site import storage


@click.group("recover")
def command() -> None:
    """Let a locked-out person back in."""


@command.command()
@click.argument("name")
def password(name: str) -> None:
    """End NAME's password and sign-ins, and print a link that sets a new one within an hour."""
    click.echo(recovery.password_link(_person(name), actor=HOST))


@command.command("second-factor")
@click.argument("name")
def second_factor(name: str) -> None:
    """Remove NAME's authenticator app, passkeys and recovery codes, and end their sign-ins."""
    recovery.remove_second_factors(_person(name), actor=HOST)
    click.echo(f"{name} now signs in without a second factor.")


def _person(name: str) -> User:
    storage.prepare()
    user = User.objects.filter(username__iexact=name, is_active=True).first()
    if user is None:
        raise Mistake(f"Nobody is named {name!r}.")
    return user
