"""Where a configuration names secrets."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from .fields import SecretRef
from .safeyaml import Path


def secret_references(value: Any, path: Path = ()) -> Iterator[tuple[Path, str]]:
    if isinstance(value, SecretRef):
        yield path, value.secret
    elif isinstance(value, BaseModel | dict):
        for key, item in dict(value).items():
            yield from secret_references(item, (*path, key))
