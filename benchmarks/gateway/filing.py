"""File writes through the gate, in order, without waiting for their outcome.

Standard input is JSON: [token, [[tool, item, value], ...]]. It uses the released names, so it runs
on either code.
"""

import asyncio
import json
import os
import sys

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "gateway.site.settings"
django.setup()

from gateway.operations import authentication, gate  # noqa: E402


async def main(token: str, writes: list[list[str]]) -> None:
    caller = await authentication.caller(token)
    for tool, item, value in writes:
        filed = await gate.call(caller, tool, {"item": item, "value": value})
        assert filed.operation.status == "queued", filed.operation.status
    await authentication.close()


asyncio.run(main(*json.load(sys.stdin)))
