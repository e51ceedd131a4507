"""Value types that the sections of the configuration share."""

import re
from datetime import timedelta
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    ValidationInfo,
)

from . import expressions

Class = Literal["read", "write", "operate", "destructive"]
CLASSES: tuple[Class, ...] = ("read", "write", "operate", "destructive")

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


def parse_duration(value: Any) -> timedelta:
    if isinstance(value, timedelta):
        return value
    if value in (0, "0") and value is not False:
        return timedelta()
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?(ms|s|m|h|d)", str(value))
    if not match:
        raise ValueError(f"{value!r} is not a duration; write it like 30s, 10m, 24h or 30d")
    seconds = float(match[1]) * _UNITS[match[2]]
    if seconds > 36500 * 86400:
        raise ValueError(f"{value!r} is longer than 100 years")
    return timedelta(seconds=seconds)


def _positive(value: timedelta) -> timedelta:
    if not value:
        raise ValueError("must be longer than 0")
    return value


def check_name(value: str) -> str:
    if not _NAME.fullmatch(value):
        raise ValueError(f"{value!r} is not a name: use up to 64 letters, digits, '_', '.' or '-'")
    return value


def check_url(url: str) -> str:
    """The message does not quote the address, which may hold a password."""
    try:
        parts = urlsplit(url)
        reachable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        reachable = False
    if not reachable or not url.isprintable() or " " in url:
        raise ValueError("must be an http:// or https:// address, with no spaces and a valid port")
    if "@" in parts.netloc:
        raise ValueError("must not hold credentials; keep them in a secret")
    return url


def names_a_url(source: str) -> bool:
    """Otherwise it names a file, which only the host may do."""
    return source.lower().startswith(("http://", "https://"))


def _currency(value: str) -> str:
    if not re.fullmatch(r"[A-Z]{3}", value):
        raise ValueError(f"{value!r} is not a currency code such as EUR")
    return value


def template(*variables: str) -> AfterValidator:
    """Checks that every `${{ }}` in a value compiles, and uses only these variables."""

    def check(value: Any, info: ValidationInfo) -> Any:
        expressions.check_template(value, expressions.WHO | set(variables), info.context)
        return value

    return AfterValidator(check)


def condition(*variables: str) -> BeforeValidator:
    """Checks a bare expression. One written inside `${{ }}` means the same."""

    def check(value: Any, info: ValidationInfo) -> str:
        source = str(value).lower() if isinstance(value, bool) else value
        if not isinstance(source, str):
            raise ValueError("must be a CEL expression")
        source = expressions.bare(source)
        expressions.check_condition(source, expressions.WHO | set(variables), info.context)
        return source

    return BeforeValidator(check)


Duration = Annotated[
    timedelta,
    BeforeValidator(parse_duration),
    PlainSerializer(lambda value: f"{value.total_seconds():.3f}s", when_used="json"),
]
Period = Annotated[Duration, AfterValidator(_positive)]
Name = Annotated[str, AfterValidator(check_name)]
Url = Annotated[str, AfterValidator(check_url)]
Currency = Annotated[str, AfterValidator(_currency)]
When = Annotated[str, condition("class", "resources", "amount", "effect")]


class SecretRef(Section):
    secret: Name
