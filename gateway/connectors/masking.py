"""Takes known secrets, and optionally terminal escapes, out of what a target says."""

import base64
import html
import json
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any
from urllib.parse import quote, quote_plus
from weakref import WeakKeyDictionary

import orjson
from django.core.exceptions import ImproperlyConfigured

from approvals.preview.invisible import TAGS
from approvals.types import Json
from gateway.config import safeyaml

from . import attestation
from .base import MASKED, Ambiguous, Endpoint, Result

PLACEHOLDER = "[masked]"
# Anything shorter occurs by chance, and masking it would both garble results and reveal it.
SHORTEST = 4
SHORTEST_ENCODED = 8
REMEMBERED_TOKENS = 16

_ESCAPES = re.compile(
    r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]"  # colours and cursor movements
    r"|(?:\x1b[\]PX^_]|[\x90\x98\x9d-\x9f])[^\x07\x1b\x90-\x9f]*(?:\x07|\x1b\\|\x9c)"  # titles
    r"|\x1b[ -/]*[0-~]"
    rf"|[\x1b\x80-\x9f{TAGS}]"
)


class Masker:
    def __init__(
        self, secrets: Iterable[str], *, strip_escapes: bool = False, attested: bool = False
    ) -> None:
        self._signer = attestation.signer() if attested else None
        secrets = [*secrets, *(self._signer.secrets if self._signer else ())]
        self._secrets = {form for secret in secrets for form in spellings(secret)}
        self._tokens: deque[set[str]] = deque(maxlen=REMEMBERED_TOKENS)
        self._exact: frozenset[str] = frozenset()
        self._strip_escapes = strip_escapes
        self._index()

    def learn(self, token: str) -> None:
        """Also mask a credential that was derived from a secret."""
        self._tokens.append(set(spellings(token)))
        self._index()

    def add(self, other: "Masker") -> None:
        """Also mask the secrets that were stored after this was made."""
        if not other._secrets <= self._secrets:
            self._secrets |= other._secrets
            self._index()

    def set_account_tokens(self, tokens: frozenset[str]) -> None:
        """In one spelling each, since a target may have hundreds of connected accounts."""
        if tokens is not self._exact:
            self._exact = tokens
            self._index()

    def text(self, text: str) -> str:
        if self._signer:
            text = self._signer.whole_token.sub(PLACEHOLDER, text)
        for form in self._forms:
            text = text.replace(form, PLACEHOLDER)
        return text

    def value(self, value: Any) -> Any:
        """The same object when it holds no secret; otherwise a masked copy."""
        try:
            serialised = orjson.dumps(value)
        except orjson.JSONEncodeError:
            raise Ambiguous("The reply is nested too deeply, or is not valid JSON.") from None
        if not any(needle in serialised for needle in self._needles):
            return value
        masked = self._walk(value)
        return value if masked == value else masked

    def result(self, body: Json) -> Json:
        """A result as it may be shown, with a flag in `_meta` if a secret was taken out."""
        masked: Json = self.value(body)
        changed = masked is not body
        if self._strip_escapes:
            # Escapes may have split a secret, so look again once they are gone.
            stripped = _strip(masked)
            masked = self.value(stripped)
            changed = changed or masked is not stripped
        if changed:
            return {**masked, "_meta": {**(masked.get("_meta") or {}), MASKED: True}}
        return masked

    def answer(self, true: Result, body: Json | None = None) -> Result:
        """`true` as it may be shown. `body` is its body, if the caller has masked that already."""
        body = self.result(true.body) if body is None else body
        headers = {name: self.text(value) for name, value in true.headers.items()}
        shown = replace(true, body=body, headers=headers)
        if MASKED not in (body.get("_meta") or {}) and headers == true.headers:
            return shown
        return replace(
            shown, unmasked=replace(true, body=_strip(true.body)) if self._strip_escapes else true
        )

    def count(self, value: Any) -> Counter[bytes]:
        """How often each spelling of each secret occurs in it."""
        serialised = orjson.dumps(value)
        return Counter({needle: serialised.count(needle) for needle in self._needles})

    @property
    def has_secrets(self) -> bool:
        return bool(self._forms)

    def message(self, text: str, limit: int = 2000) -> str:
        """A target's words, fit for a log line or an error. Masked first: a cut could hide one."""
        return self.text(_ESCAPES.sub("", self.text(text)))[:limit]

    def _index(self) -> None:
        exact = (token for token in self._exact if len(token) >= SHORTEST)
        self._forms = sorted(self._secrets.union(exact, *self._tokens), key=lambda f: (-len(f), f))
        self._needles = [orjson.dumps(form)[1:-1] for form in self._forms]

    def _walk(self, value: Any, key: str = "") -> Any:
        if isinstance(value, str):
            masked = self.text(value)
            if masked != value and key in ("blob", "data"):
                return self._binary(value) or masked
            return masked
        if isinstance(value, dict):
            return {self.text(name): self._walk(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [self._walk(item) for item in value]
        if type(value) in (int, float) and str(value) in self._secrets:
            return PLACEHOLDER
        return value

    def _binary(self, encoded: str) -> str | None:
        """Mask inside base64, so that a client can still decode the block."""
        try:
            data = base64.b64decode(encoded, validate=True)
        except ValueError:
            return None
        for form in self._forms:
            for spelt in _bytes(form):
                data = data.replace(spelt, PLACEHOLDER.encode())
        masked = base64.b64encode(data).decode()
        return masked if self.text(masked) == masked else None


_by_endpoint: WeakKeyDictionary[Endpoint, Masker] = WeakKeyDictionary()
# By workspace and target: the tokens of its connected accounts, as this process last read them.
ACCOUNT_TOKENS: dict[tuple[str, str], frozenset[str]] = {}


def of(endpoint: Endpoint) -> Masker:
    """For what is made from unmasked answers, before it is shown."""
    if endpoint not in _by_endpoint:
        secrets = []
        for secret in endpoint.secrets.values():
            with suppress(ImproperlyConfigured):  # The connector cannot send that one either.
                secrets.append(secret.reveal())
        _by_endpoint[endpoint] = Masker(secrets, attested=endpoint.settings.attest)
    if tokens := ACCOUNT_TOKENS.get((endpoint.workspace, endpoint.name)):
        _by_endpoint[endpoint].set_account_tokens(tokens)
    return _by_endpoint[endpoint]


def placeholders(value: Any) -> int:
    """How often the mask occurs in a value, in any spelling that a client might send it back in."""
    serialised = json.dumps(value)
    return sum(serialised.count(form) for form in _placeholder_spellings())


@cache
def _placeholder_spellings() -> frozenset[str]:
    return frozenset(spellings(PLACEHOLDER))


def _strip(value: Any) -> Any:
    if isinstance(value, str):
        return _ESCAPES.sub("", value)
    if isinstance(value, dict):
        return {_strip(name): _strip(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_strip(item) for item in value]
    return value


def spellings(secret: str) -> Iterator[str]:
    """The ways in which a careless server might repeat a secret."""
    whole = [part for part in _parts(secret) if len(part) >= SHORTEST]
    for part in {spelling for each in whole for spelling in _misreadings(each)}:
        escaped = json.dumps(part)[1:-1]
        yield from (part, escaped, escaped.replace("/", "\\/"), repr(part)[1:-1])
        yield json.dumps(part, ensure_ascii=False)[1:-1]
        # As Go writes JSON.
        yield re.sub("[<>&]", lambda match: f"\\u{ord(match[0]):04x}", escaped)
        # As .NET does.
        yield re.sub("[+'<>&`]", lambda match: f"\\u{ord(match[0]):04X}", escaped)
        yield html.escape(part)
        for data in _bytes(part):
            yield from (quote(data), quote(data, safe=""), quote_plus(data))
            if len(data) >= SHORTEST_ENCODED:
                yield from (data.hex(), data.hex().upper())
                for encoded in _base64(data):
                    yield from (encoded, encoded.replace("+", "-").replace("/", "_"))


def _bytes(text: str) -> set[bytes]:
    latin = [text.encode("latin-1")] if max(text) <= "\xff" else []
    return {text.encode(), *latin}


def _misreadings(text: str) -> set[str]:
    """As it is, and as it reads when one side takes UTF-8 for Latin-1, or Latin-1 for UTF-8."""
    readings = ("utf-8", "latin-1", "cp1252")
    return {data.decode(encoding, "replace") for data in _bytes(text) for encoding in readings}


def _parts(secret: str) -> Iterator[str]:
    yield secret.strip()
    yield from _database_password(secret.lstrip("\ufeff").strip())
    for credential in _kubeconfig_credentials(secret):
        yield from _parts(credential)
    try:
        key = str(json.loads(secret)["private_key"])
    except (ValueError, TypeError, KeyError, RecursionError):
        key = secret
    if "PRIVATE KEY-----" in key:
        yield key.strip()
        yield from (line for line in key.split() if len(line) >= 32)


def _database_password(secret: str) -> Iterator[str]:
    """Not a short one or a mere word: `postgres` or `password` is also the name of a column."""
    if not (secret.startswith(("postgres://", "postgresql://")) or "password" in secret):
        return
    import psycopg  # slow to load, and seldom needed

    with suppress(psycopg.Error):
        password = str(psycopg.conninfo.conninfo_to_dict(secret).get("password", ""))
        if len(password) >= (12 if password.isalpha() else 8):
            yield password


def _kubeconfig_credentials(secret: str) -> Iterator[str]:
    """Of every user in it, whether or not the kubeconfig can be used."""
    if "users" not in secret or "clusters" not in secret:
        return
    with suppress(ValueError, TypeError, KeyError, AttributeError):
        for entry in safeyaml.load(secret.lstrip("\ufeff"))["users"]:
            user = entry.get("user") or {}
            yield from (str(user[name]) for name in ("token", "password") if user.get(name))
            if key := user.get("client-key-data"):
                yield from (str(key), base64.b64decode(key).decode())


def _base64(data: bytes) -> Iterator[str]:
    """On its own, and at each of the three offsets it can have inside a longer text."""
    yield base64.b64encode(data).decode()
    for offset in range(3):
        encoded = base64.b64encode(bytes(offset) + data).decode()
        yield encoded[(offset * 8 + 5) // 6 : (offset + len(data)) * 8 // 6]
