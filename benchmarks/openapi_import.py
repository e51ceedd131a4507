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
    from gateway.connectors.base import DERIVED_CONTRACT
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
    print(f"{sum('observe' in contract for contract in contracts)} with a derived preview")
    print(f"{sum('confirm' in contract for contract in contracts)} POSTs that are followed")


if __name__ == "__main__":
    main()
