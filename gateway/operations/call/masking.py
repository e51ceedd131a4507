"""`sensitive` arguments, hidden wherever they show up."""

import base64
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from approvals.places import Place, named
from approvals.types import Json
from gateway.config import expressions
from gateway.config.contracts import Contract
from gateway.connectors import masking

MASK = "\u2022" * 6
# Shorter values would blot out unrelated text; they are hidden where they stand alone.
SOUGHT_FROM_LENGTH = 4
# There are dozens of encodings, each as long as the value.
ENCODED_UP_TO_LENGTH = 4096


@dataclass(frozen=True)
class Mask:
    contract: Contract
    arguments: Json
    # Parts of the arguments that a rehearsal found in sensitive columns.
    values: Sequence[str] = ()

    @property
    def hides(self) -> bool:
        return bool(self.contract.sensitive or self.values)

    def over_arguments(self, arguments: Json) -> Json:
        for name in self.contract.sensitive:
            arguments = _masked_at(arguments, named(name, arguments))
        return {name: self.over(value) for name, value in arguments.items()}

    def over_state(self, state: Json | None) -> Json | None:
        """The old value of a sensitive field is as sensitive as the new one."""
        if state is None or not self.hides:
            return state
        return {k: MASK if k in self._state_keys else self.over(v) for k, v in state.items()}

    def over_result(self, body: Json) -> Json:
        """An MCP result keeps its shape."""
        if not self.hides:
            return body
        masked = {key: self.over(value) for key, value in body.items() if key != "content"}
        if "isError" in body:
            masked["isError"] = body["isError"]
        return {**masked, "content": [self._over_block(block) for block in body.get("content", ())]}

    def _over_block(self, block: Json) -> Json:
        masked = {}
        for key, value in block.items():
            if key in ("type", "mimeType"):
                masked[key] = value
            elif key == "resource" and isinstance(value, dict):
                masked[key] = self._over_block(value)
            elif key in ("blob", "data") and isinstance(value, str):
                masked[key] = self._over_base64(value)
            else:
                masked[key] = self.over(value)
        return masked

    def _over_base64(self, encoded: str) -> str:
        try:
            data = masked = base64.b64decode(encoded)
        except ValueError:
            return str(self.over(encoded))
        for secret in self._sought:
            masked = masked.replace(secret.encode(), MASK.encode())
        return encoded if masked == data else base64.b64encode(masked).decode()

    def over(self, value: Any) -> Any:
        if not self.hides:
            return value
        if isinstance(value, dict):
            return {self.over(key): self.over(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.over(item) for item in value]
        text = expressions.as_text(value)
        for secret in self._sought:
            text = text.replace(secret, MASK)
        return value if text == expressions.as_text(value) else text

    @cached_property
    def _sought(self) -> list[str]:
        places = (named(name, self.arguments) for name in self.contract.sensitive)
        texts = [text for place in places for text in _texts(self.arguments, place)]
        found = {s for text in texts if len(text) >= SOUGHT_FROM_LENGTH for s in _spellings(text)}
        # As they stand in a parameter or between SQL's quotes. There may be thousands.
        values = [value for value in self.values if len(value) >= SOUGHT_FROM_LENGTH]
        found.update(values, (value.replace("'", "''") for value in values))
        return sorted(found, key=len, reverse=True)

    @cached_property
    def _state_keys(self) -> set[str]:
        names = {name.rpartition(".")[2] for name in self.contract.sensitive}
        expect = self.contract.expect if isinstance(self.contract.expect, dict) else {}
        return names | {key for key in expect if any(name in str(expect[key]) for name in names)}


def _spellings(text: str) -> Iterator[str]:
    yield from (text, expressions.as_text([text])[2:-2], json.dumps(text)[1:-1])
    if len(text) <= ENCODED_UP_TO_LENGTH:
        yield from masking.spellings(text)


def _masked_at(value: Any, place: Place) -> Any:
    if not place:
        return MASK
    if isinstance(value, list):
        return [_masked_at(item, place) for item in value]
    if isinstance(value, dict) and place[0] in value:
        return {**value, place[0]: _masked_at(value[place[0]], place[1:])}
    return value


def _texts(value: Any, place: Place) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _texts(item, place)
    elif isinstance(value, dict):
        for item in [value.get(place[0])] if place else value.values():
            yield from _texts(item, place[1:])
    elif not place and value is not None and not isinstance(value, bool):
        yield expressions.as_text(value)
