"""The `counterseal` command. Each module here whose name has no leading `_` is one subcommand."""

import importlib
import os
import pkgutil
import sys

import click
import django
from django.core.exceptions import ImproperlyConfigured
from django.db import DatabaseError, InterfaceError, OperationalError

from gateway import __version__
from gateway.identity.errors import Mistake
from gateway.site import imports

from . import _address


def command_names() -> list[str]:
    return sorted(m.name for m in pkgutil.iter_modules(__path__) if not m.name.startswith("_"))


class Commands(click.Group):
    """Imports only the subcommand that runs, once Django is ready for its models."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return command_names()

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in command_names():
            return None
        if cmd_name in ("serve", "web") and cmd_name in sys.argv:
            _address.set_environment(sys.argv[sys.argv.index(cmd_name) + 1 :])
        with imports.lasting():
            django.setup()
            command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command


@click.group(cls=Commands)
@click.version_option(__version__)
def counterseal() -> None:
    """An approval gateway for AI agents."""


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "gateway.site.settings")
    try:
        counterseal(prog_name="counterseal")
    except (Mistake, ImproperlyConfigured, OSError) as error:
        sys.exit(f"Error: {error}")
    except (OperationalError, InterfaceError) as error:
        sys.exit(f"Error: the database did not answer: {str(error).splitlines()[0]}")
    except DatabaseError as error:
        sys.exit(f"Error: the database cannot be used: {str(error).splitlines()[0]}")
    finally:
        # `atexit` is too late for tasks that use the database: its threads have ended by then.
        if runtime := sys.modules.get("gateway.connectors.runtime"):
            runtime.shutdown()
