"""From a YAML file to a model, or to problems that name their lines."""

import difflib
import typing
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from . import safeyaml, text
from .pack_calls import Offered

MAX_BYTES = 1024 * 1024
MAX_PROBLEMS = 20

Lines = dict[safeyaml.Path, int]
Model = typing.TypeVar("Model", bound=BaseModel)


@dataclass(frozen=True)
class Problem:
    filename: str
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.filename}:{self.line}: {self.message}"


class Invalid(Exception):
    def __init__(self, problems: list[Problem]) -> None:
        self.problems = sorted(problems, key=lambda problem: problem.line)[:MAX_PROBLEMS]
        super().__init__("\n".join(map(str, self.problems)))


def mapping(data: bytes, filename: str, expected: str) -> tuple[str, dict[str, Any], Lines]:
    """A YAML file's text, its values and their lines."""
    try:
        if len(data) > MAX_BYTES:
            raise text.Unreadable(f"this file may be at most {MAX_BYTES:,} bytes")
        source = text.decode(data)
        raw, lines = safeyaml.load_with_lines(source)
        if not isinstance(raw, dict):
            raise text.Unreadable(f"this file must be {expected}")
    except text.Unreadable as error:
        raise Invalid([Problem(filename, error.line or 1, error.message)]) from None
    return source, raw, lines


def validated(
    model: type[Model],
    raw: dict[str, Any],
    filename: str,
    lines: Lines,
    functions: Offered | None = None,
) -> Model:
    try:
        return model.model_validate(raw, context=functions)
    except ValidationError as error:
        problems = [
            problem_at(filename, lines, *found) for found in _explain(model, error.errors())
        ]
        raise Invalid(list(dict.fromkeys(problems))) from None


def problem_at(filename: str, lines: Lines, path: safeyaml.Path, message: str) -> Problem:
    # Pydantic's paths go on into the branches of a union; the file's do not.
    while path and path not in lines:
        path = path[:-1]
    where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
    return Problem(filename, lines.get(path, 1), f"{where[1:]}: {message}" if path else message)


def _explain(
    model: type[BaseModel], errors: Iterable[ErrorDetails]
) -> Iterator[tuple[safeyaml.Path, str]]:
    for error in errors:
        path = error["loc"]
        if error["type"] == "extra_forbidden":
            nearest = difflib.get_close_matches(
                str(path[-1]), _keys(model, path[:-1]), n=1, cutoff=0
            )
            yield path, "unknown key" + (f"; did you mean `{nearest[0]}`?" if nearest else "")
        elif error["type"] == "missing":
            yield path[:-1], f"`{path[-1]}` is missing"
        elif error["type"] in ("model_type", "dict_type"):
            yield path, "must be a mapping of keys to values"
        else:
            yield path, error["msg"].removeprefix("Value error, ").replace("Input should", "must")


def _keys(model: type[BaseModel], path: safeyaml.Path) -> list[str]:
    """The keys that are valid at a place in the file."""
    for part in path:
        fields = {field.alias or name: field for name, field in model.model_fields.items()}
        if part in fields:
            model = _model_in(fields[str(part)].annotation) or model
    return [field.alias or name for name, field in model.model_fields.items()]


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, typing.get_args(annotation))), None)
