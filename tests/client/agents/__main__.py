"""`run` in a process of its own. Its arguments come as JSON on standard input."""

import json
import sys
from importlib import import_module
from pathlib import Path

url, token, folder, turns = json.load(sys.stdin)
run = import_module(f"tests.client.agents.{sys.argv[1]}").run
print(json.dumps(run(url, token, Path(folder), turns)))
