"""File paths in their one spelling, so that what is checked is what is sent."""

import os
import posixpath
from pathlib import Path, PurePosixPath

from gateway.packs import Context, OffLimits, Unacceptable

MAX_LENGTH = 4096


def canonical(field: str, path: str, context: Context) -> str:
    if not path.startswith("/") or len(path) > MAX_LENGTH:
        raise Unacceptable(f"{field}: must be an absolute path of at most {MAX_LENGTH} characters")
    plain = "/" + posixpath.normpath(path).lstrip("/")
    # Servers trim these from the end of a path, after we have checked it.
    if plain != plain.rstrip().rstrip("\"'\ufeff"):
        raise Unacceptable(f"{field}: must not end with white space or a quote")
    real = Path(os.path.realpath(plain))
    # The child runs with our privileges, so only we can keep it away from our keys.
    for private in map(Path, map(os.path.realpath, context.private)):
        if real.is_relative_to(private) or private.is_relative_to(real):
            raise OffLimits(field)
    return _through_links(plain, real, context)


def _through_links(plain: str, real: Path, context: Context) -> str:
    """A link inside a served folder must not lead out of a grant, so we name where it leads."""
    roots = [PurePosixPath(word) for word in context.command[1:] if word.startswith("/")]
    if any(map(PurePosixPath(plain).is_relative_to, roots)):
        for root in roots:
            if real.is_relative_to(real_root := os.path.realpath(root)):
                return str(root / real.relative_to(real_root))
    return plain
