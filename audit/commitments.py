"""An operation's digest, built so that each value under it can be shown or withheld alone.

The digest stays in the chain for good. With a salt of its own, a value that was masked or
erased cannot be found by trying candidates against it.
"""

import hashlib
import hmac
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from audit import canonical


@dataclass(frozen=True)
class Opening:
    """One value as JSON text, and the salt that was hashed with it."""

    salt: str
    json: str

    @property
    def commitment(self) -> str:
        return hashlib.sha256((self.salt + self.json).encode()).hexdigest()


@dataclass(frozen=True)
class Terms:
    """What a decision is about. `salt` is random, and is erased with the arguments."""

    salt: str
    facts: Mapping[str, Any]
    arguments: Mapping[str, Any]
    before: Any

    def open_argument(self, name: str) -> Opening:
        return self._open(["argument", name], self.arguments[name])

    def open_before(self) -> Opening:
        return self._open(["before"], self.before)

    def statement(self) -> dict[str, Any]:
        return {
            **self.facts,
            "arguments": {name: self.open_argument(name).commitment for name in self.arguments},
            "before": self.open_before().commitment,
        }

    def digest(self) -> str:
        return digest_of(self.statement())

    def _open(self, place: list[str], value: Any) -> Opening:
        text = canonical.dumps_anything(value)
        # The value is in the salt, so that opening an edited one does not open its forerunner.
        salt = hmac.digest(self.salt.encode(), canonical.dumps_anything(place) + text, "sha256")
        return Opening(salt.hex(), text.decode())


def digest_of(statement: Mapping[str, Any]) -> str:
    return hashlib.sha256(canonical.dumps(statement)).hexdigest()
