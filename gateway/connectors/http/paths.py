"""Path templates, and the one reading of a path that we and any server can agree on."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from urllib.parse import quote, unquote

MAX_LENGTH = 4096

_PARAMETER = re.compile(r"\{([^{}/]+)\}")
_ESCAPE = re.compile(r"%[0-9A-Fa-f]{2}|%u[0-9A-Fa-f]{4}")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
# Some servers drop blanks and `;parameters` before they look for dots.
_DOTS = re.compile(r"\s*\.[.\s]*(;.*)?")
_UNESCAPED = ":@,=+$!*'()"


class BadRequest(ValueError):
    """The arguments make no request that is safe to send. The message reaches the agent."""


def check_value(value: str, what: str, *, slashes: bool = False) -> None:
    """Encoding is not enough: many servers decode a path before they route it."""
    if len(value) > MAX_LENGTH:
        raise BadRequest(f"{what} is longer than {MAX_LENGTH} characters")
    seen = unicodedata.normalize("NFKC", value)
    if _CONTROL.search(seen):
        raise BadRequest(f"{what} holds a control character")
    if _ESCAPE.search(seen):
        raise BadRequest(f"{what} would be percent-encoded twice")
    if any(_DOTS.fullmatch(piece) for piece in re.split(r"[/\\]", seen)):
        raise BadRequest(f"{what} holds a dot segment")
    if "\\" in seen or ("/" in seen and not slashes):
        raise BadRequest(f"{what} holds a slash, so it would leave its path segment")
    if not all(piece.strip() for piece in seen.split("/")):
        raise BadRequest(f"{what} is empty, or has an empty part")


def split(path: str) -> list[str]:
    """The decoded segments of a path that an agent wrote. An encoded slash stays inside one."""
    if len(path) > MAX_LENGTH:
        raise BadRequest(f"path is longer than {MAX_LENGTH} characters")
    if not path.startswith("/"):
        raise BadRequest("path must begin with /; the host is the target's own")
    if "?" in path or "#" in path:
        raise BadRequest("path must hold no ? or #; give parameters in `query`")
    try:
        segments = [unquote(piece, errors="strict") for piece in path.split("/") if piece]
    except UnicodeError:
        raise BadRequest("path is not UTF-8 once decoded") from None
    for segment in segments:
        check_value(segment, "path", slashes=True)
    return segments


def join(segments: Sequence[str], *, trailing_slash: bool = False) -> str:
    path = "".join(f"/{quote(segment, safe=_UNESCAPED)}" for segment in segments)
    return f"{path}/" if trailing_slash or not path else path


@dataclass(frozen=True)
class Segment:
    """Parameters between fixed texts: `{sha}.{type}` is ("", ".", "") around ("sha", "type")."""

    texts: tuple[str, ...]
    names: tuple[str, ...]

    @property
    def rank(self) -> int:
        return sum(map(len, self.texts)) if self.names else MAX_LENGTH

    def match(self, value: str, *, exact: bool) -> dict[str, str] | None:
        if not self.names:
            fixed = self.texts[0]
            return {} if value == fixed or (not exact and _fold(value) == _fold(fixed)) else None
        seen = value if exact else _lower(value)
        first, *middle, last = self.texts if exact else map(_lower, self.texts)
        if not (seen.startswith(first) and seen.endswith(last)):
            return None
        found, start, end = {}, len(first), len(seen) - len(last)
        for name, text in zip(self.names[:0:-1], reversed(middle), strict=True):
            at = seen.rfind(text, start + 1, max(end - 1, 0))
            if at < 0:
                return None
            found[name], end = value[at + len(text) : end], at
        return found | {self.names[0]: value[start:end]} if start < end else None

    def fill(self, values: Mapping[str, str]) -> str:
        rest = zip(self.names, self.texts[1:], strict=True)
        return self.texts[0] + "".join(values[name] + text for name, text in rest)


@dataclass(frozen=True)
class Template:
    text: str
    segments: tuple[Segment, ...]
    slashes: bool  # the last parameter may hold slashes, as a branch or a file name does

    @property
    def names(self) -> list[str]:
        return [name for segment in self.segments for name in segment.names]

    @cached_property
    def rank(self) -> tuple[int, ...]:
        """Routers prefer fixed text to a parameter, from the left."""
        return tuple(segment.rank for segment in self.segments)

    @cached_property
    def shape(self) -> tuple[tuple[str, ...], ...]:
        return tuple(segment.texts for segment in self.segments)

    @property
    def last_name(self) -> str | None:
        """The parameter that is the whole of the last segment."""
        return self.segments[-1].names[0] if self.shape[-1:] == (("", ""),) else None

    def match(self, segments: Sequence[str], *, exact: bool = True) -> dict[str, str] | None:
        last = len(self.segments) - 1
        if self.slashes and len(segments) > last:
            segments = [*segments[:last], "/".join(segments[last:])]
        if len(segments) != len(self.segments):
            return None
        found: dict[str, str] = {}
        for segment, value in zip(self.segments, segments, strict=True):
            if (values := segment.match(value, exact=exact)) is None:
                return None
            found |= values
        return found

    def fill(
        self, values: Mapping[str, str], rivals: Sequence[str] = (), slashed: Collection[str] = ()
    ) -> str:
        """The encoded path, provided that it reads back as this template with these values.

        The parameters in `slashed` may hold slashes wherever they stand.
        """
        for name, value in values.items():
            last = self.slashes and name == self.last_name
            check_value(value, name, slashes=last or name in slashed)
        segments = [segment.fill(values) for segment in self.segments]
        if any(_DOTS.fullmatch(unicodedata.normalize("NFKC", each)) for each in segments):
            raise BadRequest("the path arguments make a dot segment")
        if self.match(segments) != values:
            raise BadRequest(f"the path arguments run into each other in {self.text}")
        decoded = [piece.strip() for segment in segments for piece in segment.split("/")]
        for rival in rivals:
            if template(rival).match(decoded, exact=False) is not None:
                raise BadRequest(f"these path arguments spell another operation, {rival}")
        return join(segments, trailing_slash=self.text.endswith("/"))

    def loses_to(self, other: "Template") -> bool:
        """Whether a path made from this template could be routed to the other."""
        extra = len(other.segments) - len(self.segments)
        if extra < 0 or (extra and not self.slashes) or other.rank <= self.rank:
            return False
        pairs = zip(self.segments, other.segments, strict=False)
        return all(_may_meet(ours, theirs) for ours, theirs in pairs)

    def stretches_to(self, other: "Template", slashed: Collection[str]) -> bool:
        """Whether slashes in those parameters could spell the other, once they are decoded."""
        places = [n for n, segment in enumerate(self.segments) if {*segment.names} & {*slashed}]
        if not places or len(other.segments) <= len(self.segments):
            return False
        head = zip(self.segments[: places[0]], other.segments, strict=False)
        tail = zip(self.segments[: places[-1] : -1], other.segments[::-1], strict=False)
        return all(_may_meet(*pair) for pair in (*head, *(() if self.slashes else tail)))


@lru_cache(maxsize=16384)
def template(text: str, slashes: bool = False) -> Template:
    segments = []
    for piece in filter(None, text.split("/")):
        parts = _PARAMETER.split(piece)
        texts = tuple(unquote(part) for part in parts[::2])
        if any(brace in text for text in texts for brace in "{}"):
            raise BadRequest("the path has a brace without its partner")
        check_value("x".join(texts), "the path")
        segments.append(Segment(texts, tuple(parts[1::2])))
    return Template(text, tuple(segments), slashes)


def rivals(templates: Sequence[Template]) -> Iterator[list[str]]:
    """For each template, those that it loses to. An index spares comparing every pair."""
    index: dict[tuple[int, str | None], set[int]] = defaultdict(set)
    for number, each in enumerate(templates):
        for place, segment in enumerate(each.segments):
            index[place, None if segment.names else _fold(segment.texts[0])].add(number)
    for each in templates:
        fixed = [(place, _fold(s.texts[0])) for place, s in enumerate(each.segments) if not s.names]
        fewest = min(
            fixed, key=lambda key: len(index[key]) + len(index[key[0], None]), default=None
        )
        near = index[fewest] | index[fewest[0], None] if fewest else range(len(templates))
        yield sorted(templates[number].text for number in near if each.loses_to(templates[number]))


def _may_meet(ours: Segment, theirs: Segment) -> bool:
    if not ours.names:
        return theirs.match(ours.texts[0], exact=False) is not None
    return bool(theirs.names) or ours.match(theirs.texts[0], exact=False) is not None


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _lower(text: str) -> str:
    """Lower case that keeps every character in its place."""
    return "".join(char.lower() if char.isascii() else char for char in text)
