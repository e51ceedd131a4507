"""Runs several `counterseal` commands in one process, to pay for Python's start only once.

Standard input is a JSON list of [arguments, input]; standard output, a list of what each printed.
"""

import json
import os
import sys

from click.testing import CliRunner

from gateway.site.cli import counterseal

if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "gateway.site.settings"
    printed = []
    for arguments, text in json.load(sys.stdin):
        result = CliRunner().invoke(counterseal, arguments, input=text, catch_exceptions=False)
        if result.exit_code:
            sys.exit(f"{arguments}: {result.output}")
        printed.append(result.stdout)
    json.dump(printed, sys.stdout)
