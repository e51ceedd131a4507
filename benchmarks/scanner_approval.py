"""The CPU time of a first `counterseal tools approve`, from the start of its process to the end.

python -m benchmarks.scanner_approval FILE OPERATION...
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

RUNS = 5


def counterseal(folder: Path, *arguments: str) -> float:
    """Gives its user and system time. It runs on an installation of its own in `folder`."""
    ours = {name: value for name, value in os.environ.items() if "COUNTERSEAL" not in name}
    # An installed package has its bytecode. The median leaves out the run that writes it.
    ours.pop("PYTHONDONTWRITEBYTECODE", None)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(  # noqa: S603 - our own command
        [sys.executable, "-m", "gateway", *arguments],
        env=ours | {"COUNTERSEAL_DATA_DIR": str(folder / "data")},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )
    if done.returncode:
        sys.exit(done.stderr)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def approval(document: Path, operations: list[str], port: int) -> float:
    target = {
        "kind": "http",
        "url": f"http://127.0.0.1:{port}",
        "network": {"allow": ["127.0.0.1/32"]},
    }
    target |= {"openapi": str(document.resolve()), "operations": operations}
    with tempfile.TemporaryDirectory() as name:
        configuration = Path(name) / "counterseal.yaml"
        configuration.write_text(json.dumps({"version": 1, "targets": {"api": target}}))
        counterseal(Path(name), "config", "apply", str(configuration))
        return counterseal(Path(name), "tools", "approve", "api", "--yes")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("operations", nargs="+")
    options = parser.parse_args()
    # It stands in for the API, should anything call it. An approval reads only the document.
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as api:
        threading.Thread(target=api.serve_forever, daemon=True).start()
        port = api.server_port
        seconds = sorted(approval(options.file, options.operations, port) for _ in range(RUNS))
        api.shutdown()
    spread = f"{seconds[0]:.2f} to {seconds[-1]:.2f}"
    print(f"{statistics.median(seconds):.2f} s of CPU (median of {RUNS}, {spread})")


if __name__ == "__main__":
    main()
