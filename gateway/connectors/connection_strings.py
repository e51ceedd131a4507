"""Which of a database's connection strings is at fault. No value leaves this package."""

import asyncio
from collections.abc import Iterator
from dataclasses import replace
from ipaddress import ip_address

from gateway.config.fields import SecretRef
from gateway.outbound import guard
from gateway.outbound.errors import NotDelivered

from . import registry
from .access import Access
from .base import Endpoint, NotSent, TargetError

Faults = dict[str, str]  # by the key of the settings


async def faults(endpoint: Endpoint, error: str) -> Faults:
    """`error` is why the target could not be read. Of two strings, each is then tried alone."""
    given = _given(endpoint)
    if len(given) < 2:
        return dict.fromkeys(given, error)
    errors = await asyncio.gather(*(_alone(endpoint, secret) for secret in given.values()))
    return {key: found for key, found in zip(given, errors, strict=True) if found}


def described(found: Faults) -> str:
    return " ".join(f"With {key}: {error.rstrip('.')}." for key, error in found.items())


def faults_in_writing(endpoint: Endpoint) -> Iterator[tuple[str, str]]:
    """What shows without a connection or a name server. An unset secret is passed over."""
    if not (given := _given(endpoint)):
        return
    from .postgresql import addresses  # slow to load, and most workspaces have no database

    access, allow = Access(endpoint), endpoint.settings.network.allow
    for key, secret in given.items():
        try:
            text = access.reveal(secret)
        except NotSent:
            continue
        try:
            places = [place for _, place, _ in addresses.parse(text, secret.secret).servers]
            if all(map(_is_an_address, places)):
                guard.permitted(places[0], places, allow, f"targets.{endpoint.name}.network.allow")
        except (NotSent, NotDelivered) as error:
            yield key, access.mask.message(str(error))


def _given(endpoint: Endpoint) -> dict[str, SecretRef]:
    both = {"dsn": endpoint.settings.dsn, "read_dsn": endpoint.settings.read_dsn}
    return {key: secret for key, secret in both.items() if secret}


async def _alone(endpoint: Endpoint, secret: SecretRef) -> str:
    settings = endpoint.settings.model_copy(update={"dsn": secret, "read_dsn": None})
    connector = registry.build(replace(endpoint, settings=settings))
    try:
        await connector.listing()
    except TargetError as error:
        return str(error)
    finally:
        await connector.close()
    return ""


def _is_an_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True
