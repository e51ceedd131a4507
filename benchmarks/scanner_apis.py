"""How many operations of honest OpenAPI documents the scanner rates `high`.

python -m benchmarks.scanner_apis [--findings] FILE...
"""

import argparse
import os
import statistics
from collections import Counter
from pathlib import Path

import django

from gateway.catalog import scanner

AIM = 0.02


def high_findings(path: Path) -> tuple[int, list[scanner.Finding]]:
    """With the number of operations. Every one is exposed, and read as a review reads it."""
    from gateway.config.targets import Target
    from gateway.connectors.http.definitions import definitions

    target = Target(kind="http", url="https://api.example", openapi=str(path))
    imported = definitions(path.read_bytes(), target)
    tools = [{key: value for key, value in tool.items() if key != "_meta"} for tool in imported]
    found = scanner.scan({path.stem: tools}, of_an_api=True)
    return len(tools), [f for f in found if f.severity == "high"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--findings", action="store_true", help="print each distinct finding")
    options = parser.parse_args()
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "gateway.site.settings")
    django.setup()
    from gateway.connectors.http.document import BadDocument

    counts = []
    for path in options.files:
        try:
            total, found = high_findings(path)
        except BadDocument as error:
            print(f"{path.stem} is left out: {error}")
            continue
        high = len({finding.tool for finding in found})
        counts.append((high, total))
        print(f"{path.stem:<52}{high:>5} of {total:<5} high {high / total:>7.1%}")
        repeats = Counter((finding.rule, finding.excerpt) for finding in found)
        for (rule, excerpt), times in repeats.most_common() if options.findings else ():
            print(f"    {times} of {rule}: {excerpt}")
    if len(counts) > 1:
        shares = [high / total for high, total in counts]
        high, total = map(sum, zip(*counts, strict=True))
        print(f"{'All':<52}{high:>5} of {total:<5} high {high / total:>7.1%}")
        within = sum(share <= AIM for share in shares)
        print(f"{within} of {len(shares)} within {AIM:.0%}; median {statistics.median(shares):.1%}")


if __name__ == "__main__":
    main()
