"""The address guard, as the name resolver that aiohttp asks."""

import asyncio
import socket
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_address

from aiohttp.abc import AbstractResolver, ResolveResult

from . import guard, proxy
from .errors import NotDelivered

# Apart from the loop's own threads, so that a slow name server cannot starve other work.
_lookups = ThreadPoolExecutor(8, thread_name_prefix="resolver")


class Resolver(AbstractResolver):
    """aiohttp dials what this returns, and verifies the certificate against the name."""

    def __init__(self, allow: guard.Allowed, setting: str) -> None:
        self._allow = list(allow)
        self._setting = setting
        self._literal: str | None = None

    def check_literal(self, host: str) -> None:
        """aiohttp asks no resolver about a host that looks like an address."""
        if host == self._literal or not (":" in host or host.replace(".", "").isdigit()):
            return
        try:
            ip_address(host)
        except ValueError:
            raise NotDelivered(f"{host} is not an address in its usual form.") from None
        guard.permitted(host, [host], self._allow, self._setting)
        self._literal = host

    async def check_for_proxy(self, host: str, port: int) -> None:
        await asyncio.get_running_loop().run_in_executor(
            _lookups, proxy.check, host, port, self._allow, self._setting
        )

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        addresses = await asyncio.get_running_loop().run_in_executor(
            _lookups, guard.resolve, host, port, self._allow, self._setting
        )
        return [
            ResolveResult(
                hostname=host,
                host=address,
                port=port,
                family=socket.AF_INET6 if ":" in address else socket.AF_INET,
                proto=0,
                flags=socket.AI_NUMERICHOST | socket.AI_NUMERICSERV,
            )
            for address in addresses
        ]

    async def close(self) -> None:
        pass
