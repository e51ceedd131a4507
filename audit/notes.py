"""Signed notes and checkpoints, as c2sp.org/signed-note and c2sp.org/tlog-checkpoint have them."""

import re
from base64 import b64decode, b64encode
from dataclasses import dataclass
from hashlib import sha256

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from audit.errors import Invalid

ED25519 = b"\x01"
MAX_SIGNATURES = 100

_KEY = re.compile(r"([^\s+\x00-\x1f\x7f-\x9f]+)\+([0-9a-f]{8})\+([A-Za-z0-9+/]{44})")
_NOTE = re.compile(r"((?:[^\x00-\x1f]++\n)++)\n((?:— [^\s+]++ [A-Za-z0-9+/=]++\n)++)\n*+")
_CHECKPOINT = re.compile(r"(.+)\n(0|[1-9][0-9]{0,18})\n([A-Za-z0-9+/]{43}=)\n")


@dataclass(frozen=True)
class PublicKey:
    name: str
    raw: bytes

    @classmethod
    def parse(cls, text: str) -> "PublicKey":
        if match := _KEY.fullmatch(text.strip()):
            material = b64decode(match[3])
            key = cls(match[1], material[1:])
            if material[:1] == ED25519 and key.id.hex() == match[2]:
                return key
        raise Invalid("The key is not one that `counterseal audit public-key` prints.")

    @property
    def id(self) -> bytes:
        return sha256(self.name.encode() + b"\n" + ED25519 + self.raw).digest()[:4]

    def __str__(self) -> str:
        return f"{self.name}+{self.id.hex()}+{b64encode(ED25519 + self.raw).decode()}"


class Signer:
    def __init__(self, name: str, seed: bytes) -> None:
        self._private = Ed25519PrivateKey.from_private_bytes(seed)
        self.public = PublicKey(name, self._private.public_key().public_bytes_raw())

    def sign(self, text: str) -> str:
        signature = b64encode(self.public.id + self._private.sign(text.encode())).decode()
        return f"{text}\n— {self.public.name} {signature}\n"


@dataclass(frozen=True)
class TreeHead:
    """What a checkpoint says."""

    origin: str
    size: int
    root: bytes

    @property
    def text(self) -> str:
        return f"{self.origin}\n{self.size}\n{b64encode(self.root).decode()}\n"


def open_notes(notes: str, key: PublicKey, what: str) -> list[str]:
    """The texts of one or more notes that follow each other, each signed by the key."""
    notes, position, texts = notes.strip() + "\n", 0, []
    while position < len(notes):
        note = _NOTE.match(notes, position)
        if not note or note[2].count("\n") > MAX_SIGNATURES:
            raise Invalid(f"The {what} is not a signed note.")
        _check_signatures(note[1], note[2], key, what)
        texts.append(note[1])
        position = note.end()
    return texts


def open_checkpoints(notes: str, key: PublicKey) -> list[TreeHead]:
    heads = []
    for text in open_notes(notes, key, "checkpoint"):
        match = _CHECKPOINT.match(text)
        if not match or match[1] != key.name:
            raise Invalid("The note is signed, but it is not a checkpoint of this key's log.")
        heads.append(TreeHead(match[1], int(match[2]), b64decode(match[3])))
    return heads


def _check_signatures(text: str, lines: str, key: PublicKey, what: str) -> None:
    signed = False
    for line in lines.removesuffix("\n").split("\n"):
        _, name, encoded = line.split(" ")
        try:
            signature = b64decode(encoded, validate=True)
            if (name, signature[:4]) == (key.name, key.id):
                Ed25519PublicKey.from_public_bytes(key.raw).verify(signature[4:], text.encode())
                signed = True
        except (ValueError, InvalidSignature):
            raise Invalid(f"The {what}'s signature is wrong: it was changed.") from None
    if not signed:
        raise Invalid(f"The {what} is not signed by this key.")
