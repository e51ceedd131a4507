"""A schema's patterns. One that looks around cannot run in linear time, so its work is rationed.

The engine's own limit counts backtracking, and not how far each look reaches.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import jsonschema_rs

from gateway.policy import values

LINEAR = jsonschema_rs.RegexOptions()
BACKTRACKING = jsonschema_rs.FancyRegexOptions(backtrack_limit=20_000)
LONGEST = 4096
SECONDS = 0.1  # of processor time, for all the strings of one call


class _Ration(threading.local):
    left = SECONDS
    exceeded = ""


_ration = _Ration()


@contextmanager
def rationed() -> Iterator[None]:
    """A pattern that was not decided refuses the call, even under `not`."""
    _ration.left, _ration.exceeded = SECONDS, ""
    yield
    if _ration.exceeded:
        raise values.invalid((), _ration.exceeded)


@lru_cache(maxsize=4096)
def _compiled(pattern: str) -> tuple[jsonschema_rs.Validator, bool]:
    try:
        return jsonschema_rs.validator_for({"pattern": pattern}, pattern_options=LINEAR), True
    except ValueError:
        schema = {"pattern": pattern}
        return jsonschema_rs.validator_for(schema, pattern_options=BACKTRACKING), False


def matches(pattern: str, text: str) -> bool:
    validator, linear = _compiled(pattern)
    if linear:
        return validator.is_valid(text)
    if len(text) > LONGEST:
        _ration.exceeded = f"a pattern of this kind takes at most {LONGEST:,} characters"
    if _ration.exceeded:
        return False
    began = time.thread_time()
    error = next(validator.iter_errors(text), None)
    _ration.left -= time.thread_time() - began
    gave_up = error and not isinstance(error.kind, jsonschema_rs.ValidationErrorKind.Pattern)
    if gave_up or _ration.left < 0:
        _ration.exceeded = "checking it against its pattern takes too long"
    return error is None


class Keyword:
    """Takes the place of the library's `pattern`."""

    def __init__(self, parent_schema: dict[str, Any], value: Any, schema_path: list[Any]) -> None:
        _compiled(value)
        self._pattern = value

    def validate(self, instance: Any) -> None:
        if isinstance(instance, str) and not matches(self._pattern, instance):
            raise ValueError(_ration.exceeded or f'it does not match "{self._pattern}"')
