"""The credential of a target with `auth.oauth`: the token of the requester's connected account."""

import re
from dataclasses import dataclass, field
from typing import ClassVar, Protocol

from . import masking
from .base import Endpoint, NotConnected
from .masking import Masker


@dataclass(frozen=True)
class Token:
    connection: str
    version: int
    access: str = field(repr=False)
    refresh: str | None = field(repr=False)
    of_the_target: frozenset[str] = field(repr=False)  # every account's tokens, to be masked


class Store(Protocol):
    """Where tokens are kept, and renewed for all processes. Each method raises NoToken."""

    async def token(self, endpoint: Endpoint, timeout: float) -> Token: ...

    async def refused(self, endpoint: Endpoint, token: Token, *, again: bool) -> None: ...

    async def lacks(self, endpoint: Endpoint, token: Token, scopes: list[str]) -> None: ...


class Bearer(dict[str, str]):
    """Headers that remember their token, since several requests may be in flight."""

    def __init__(self, token: Token) -> None:
        super().__init__(Authorization=f"Bearer {token.access}")
        self.token = token


class ConnectedAccount:
    store: ClassVar[Store]  # set when the application starts

    def __init__(self, endpoint: Endpoint, mask: Masker) -> None:
        self._endpoint = endpoint
        self._mask = mask
        self._learnt: tuple[str, int] | None = None

    async def headers(self, timeout: float) -> Bearer:
        endpoint = self._endpoint
        if not (endpoint.requester and endpoint.requester.account):
            raise NotConnected("It is reached only under a connected account.")
        token = await self.store.token(endpoint, timeout)
        if self._learnt != (token.connection, token.version):
            self._learnt = token.connection, token.version
            for secret in filter(None, (token.access, token.refresh)):
                self._mask.learn(secret)
        self._mask.set_account_tokens(token.of_the_target)
        masking.ACCOUNT_TOKENS[endpoint.workspace, endpoint.name] = token.of_the_target
        return Bearer(token)

    async def refused(self, sent: Bearer, *, again: bool) -> None:
        """HTTP 401. `again`: the token before this one was refused too."""
        await self.store.refused(self._endpoint, sent.token, again=again)

    async def forbidden(self, sent: Bearer, challenge: str) -> None:
        """HTTP 403. Raises NotConnected if connecting again, with more scopes, would mend it."""
        wanted = re.search(r'\bscope=(?:"([ !#-\[\]-~]{1,2000})"|([\w:./-]{1,200}))', challenge)
        if wanted and "insufficient_scope" in challenge:
            scopes = self._mask.text(wanted[1] or wanted[2]).split()
            await self.store.lacks(self._endpoint, sent.token, scopes)
