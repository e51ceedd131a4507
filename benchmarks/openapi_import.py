"""How long an OpenAPI document takes to import: python -m benchmarks.openapi_import FILE"""

import os
import statistics
import sys
import time
from pathlib import Path

import django


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "gateway.site.settings")
    django.setup()
    from gateway.config.targets import Target
    from gateway.connectors.base import DERIVED_CONTRACT, HTTP_BINDING
    from gateway.connectors.http import paths
    from gateway.connectors.http.definitions import definitions

    data = Path(sys.argv[1]).read_bytes()
    target = Target(kind="http", url="https://api.example", openapi=sys.argv[1])
    seconds = []
    for _ in range(5):
        paths.template.cache_clear()
        started = time.process_time()
        tools = definitions(data, target)
        seconds.append(time.process_time() - started)
    contracts = [tool["_meta"][DERIVED_CONTRACT] for tool in tools]
    print(f"{len(tools)} operations in {statistics.median(seconds):.2f} s of CPU (median of 5)")
    unsendable = sum("unsupported" in tool["_meta"][HTTP_BINDING] for tool in tools)
    followed = sum("confirm" in each and "observe" not in each for each in contracts)
    print(f"{unsendable} that cannot be sent")
    print(f"{sum(contract['class'] != 'read' for contract in contracts)} writes")
    print(f"{sum('observe' in contract for contract in contracts)} with a derived preview")
    print(f"{followed} POSTs that are followed")


if __name__ == "__main__":
    main()
