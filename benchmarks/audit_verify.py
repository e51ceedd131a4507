"""Time `counterseal audit` on a long chain: python benchmarks/audit_verify.py [EVENTS]

Uses a throw-away SQLite database, about 2 GB of disk for a million events.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def fill(count: int) -> None:
    import django

    django.setup()
    from audit import chain, events
    from gateway.site import storage

    storage.prepare()
    for start in range(0, count, 10_000):
        drafts = [
            events.draft(
                "default",
                "call",
                request_id=f"req_{n:024x}",
                operator=f"usr_{n % 50:016x}",
                agent="assistant",
                token=f"tok_{n % 50:016x}",
                target="files",
                tool="read_text_file",
                class_="read",
                resources=[f"/srv/handbook/{n}.md"],
                decision="allow",
                rules=["reads-are-free"],
                outcome="ok",
                policy_version=3,
                definition_hash="d" * 64,
            )
            for n in range(start, min(count, start + 10_000))
        ]
        chain.append("default", drafts)


def search() -> None:
    """The resource of the oldest event, which a scan from the newest would find last."""
    import django

    django.setup()
    from audit import digests
    from audit.search import Search

    oldest = digests.keyed("default", "resource", "/srv/handbook/0.md")
    assert len(Search(resource=oldest).events("default").order_by("-seq")[:51]) == 1


def measure(folder: Path, output: str, *arguments: str) -> tuple[float, float, float]:
    """Seconds on the clock, seconds of CPU and peak megabytes of one process, start-up included."""
    env = {name: value for name, value in os.environ.items() if "COUNTERSEAL" not in name}
    env["COUNTERSEAL_DATA_DIR"], env["PYTHONPATH"] = str(folder), str(ROOT)
    env["DJANGO_SETTINGS_MODULE"] = "gateway.site.settings"
    env["PYTHONSAFEPATH"] = "1"  # or benchmarks/gateway/ would hide the package
    started = time.perf_counter()
    with (folder / output).open("wb") as file:
        command = [sys.executable, *arguments]
        process = subprocess.Popen(command, stdout=file, env=env, cwd=folder)  # noqa: S603
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(arguments)} failed")
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main(count: int) -> None:
    audit, script = ["-m", "gateway", "audit"], str(Path(__file__).resolve())
    signed = ["--checkpoint", "checkpoint", "--key", "key"]
    steps = [
        ("first checkpoint", "checkpoint", [*audit, "checkpoint"]),
        ("export", "export", [*audit, "export"]),
        ("next checkpoint", "checkpoint", [*audit, "checkpoint"]),
        ("verify a file", "log", [*audit, "verify", "--file", "export", *signed]),
        ("verify the database", "log", [*audit, "verify", *signed]),
        ("find a resource", "log", [script, "--search"]),
    ]
    print(f"{'step':20} {'events':>9} {'clock s':>8} {'CPU s':>6} {'events/s':>9} {'peak MB':>8}")
    for size in (10, count):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            measure(folder, "log", script, "--fill", str(size))
            measure(folder, "key", *audit, "public-key")
            for label, output, arguments in steps:
                clock, cpu, peak = measure(folder, output, *arguments)
                rate = f"{size / clock:,.0f}" if size == count and "verify" in label else ""
                figures = f"{size:9,} {clock:8.1f} {cpu:6.1f} {rate:>9} {peak:8.0f}"
                print(f"{label:20} {figures}", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--fill"]:
        fill(int(sys.argv[2]))
    elif sys.argv[1:] == ["--search"]:
        search()
    else:
        main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
