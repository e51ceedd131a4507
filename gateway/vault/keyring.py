"""The installation's keys, in one file apart from the database."""

import base64
import json
import os
import secrets
import tempfile
from pathlib import Path
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from django.core.exceptions import ImproperlyConfigured

NONCE_BYTES = 12


class KeysMissing(ImproperlyConfigured):
    """The file is absent or cannot be read. Nothing is wrong with what it sealed."""


class Damaged(ImproperlyConfigured):
    """This one value cannot be opened, though the keys file was read."""


def _new_key() -> str:
    return base64.b64encode(secrets.token_bytes(32)).decode()


class Keyring:
    """Each key has one use, so that none can be turned against another."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._keys: dict[str, Any] = {}
        self._read_as: tuple[int, int] | None = None

    def create(self) -> None:
        """Make the file unless it exists. Of two racing processes, one wins whole."""
        key_id = secrets.token_hex(4)
        keys = {
            "version": 1,
            "cookie": secrets.token_urlsafe(48),
            "digest": _new_key(),
            "signing": _new_key(),
            "current": key_id,
            "encryption": {key_id: _new_key()},
        }
        draft = self._draft(keys)
        try:
            os.link(draft, self.path)
        except FileExistsError:
            pass
        finally:
            draft.unlink()

    def check(self) -> None:
        """Raises KeysMissing, even if this process still remembers the keys."""
        self._reload()

    def add_encryption_key(self) -> str:
        """Seal with a new key from now on. The older ones still open what they sealed."""
        keys, key_id = self._reload(), secrets.token_hex(4)
        encryption = {**keys["encryption"], key_id: _new_key()}
        self._draft({**keys, "current": key_id, "encryption": encryption}).replace(self.path)
        return key_id

    @property
    def cookie_key(self) -> str:
        return str(self._loaded()["cookie"])

    @property
    def digest_key(self) -> bytes:
        return base64.b64decode(self._loaded()["digest"])

    @property
    def signing_key(self) -> bytes:
        """The seed of the Ed25519 key that signs checkpoints."""
        return base64.b64decode(self._loaded()["signing"])

    def seal(self, plain: bytes, *, context: str) -> bytes:
        """Encrypt. `context` names the row, so that a value cannot be moved to another."""
        keys = self._reload()
        nonce = secrets.token_bytes(NONCE_BYTES)
        cipher = AESGCM(base64.b64decode(keys["encryption"][keys["current"]]))
        key_id: bytes = keys["current"].encode()
        return key_id + b":" + nonce + cipher.encrypt(nonce, plain, context.encode())

    def open(self, sealed: bytes | memoryview, *, context: str) -> bytes:
        label, _, rest = bytes(sealed).partition(b":")
        key_id = label.decode(errors="replace")
        key = self._loaded()["encryption"].get(key_id) or self._reload()["encryption"].get(key_id)
        if key is None:
            raise Damaged(f"{self.path} lacks the key that sealed {context}.")
        try:
            cipher = AESGCM(base64.b64decode(key))
            return cipher.decrypt(rest[:NONCE_BYTES], rest[NONCE_BYTES:], context.encode())
        except InvalidTag:
            raise Damaged(f"{context} was changed outside Counterseal.") from None

    def _loaded(self) -> dict[str, Any]:
        return self._keys or self._reload()

    def _reload(self) -> dict[str, Any]:
        try:
            status = self.path.stat()
            if self._read_as != (version := (status.st_ino, status.st_mtime_ns)):
                self._keys, self._read_as = json.loads(self.path.read_bytes()), version
        except (OSError, ValueError) as error:
            raise KeysMissing(f"Cannot read the keys in {self.path}: {error}") from None
        return self._keys

    def _draft(self, keys: dict[str, Any]) -> Path:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=self.path.parent, delete=False) as file:
            json.dump(keys, file, indent=1)
            file.flush()
            os.fsync(file.fileno())
        return Path(file.name)
