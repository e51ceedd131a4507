#!/usr/bin/env python
"""Counterseal's commands, and Django's own beside them."""

import os
import sys


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "gateway.site.settings")
    from django.core.management import execute_from_command_line

    from gateway.site import cli

    if len(sys.argv) > 1 and sys.argv[1] in cli.command_names():
        cli.main()
    else:
        execute_from_command_line(sys.argv)


if __name__ == "__main__":
    main()
