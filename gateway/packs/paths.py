"""File paths in their one spelling, so that what is checked is what is sent."""

import os
import posixpath
from contextlib import suppress
from pathlib import Path, PurePosixPath
from unicodedata import normalize

from gateway.packs import Context, OffLimits, Unacceptable

MAX_LENGTH = 4096


def canonical(field: str, path: str, context: Context) -> str:
    if not path.startswith("/") or len(path) > MAX_LENGTH:
        raise Unacceptable(f"{field}: must be an absolute path of at most {MAX_LENGTH} characters")
    plain = "/" + posixpath.normpath(path).lstrip("/")
    # Servers trim these from the end of a path, after we have checked it.
    if plain != plain.rstrip().rstrip("\"'\ufeff"):
        raise Unacceptable(f"{field}: must not end with white space or a quote")
    real = _real(field, plain)
    # The child runs with our privileges, so only we can keep it away from our keys.
    for private in map(Path, map(os.path.realpath, context.private)):
        if real.is_relative_to(private) or private.is_relative_to(real):
            raise OffLimits(field)
    return _through_links(plain, real, context)


def _real(field: str, plain: str) -> Path:
    """Servers take a missing name for an entry that is equal in Unicode's NFC, so we do too."""
    found = "/"
    for name in PurePosixPath(plain).parts[1:]:
        if not os.path.lexists(os.path.join(found, name)):
            with suppress(OSError):
                wanted = normalize("NFC", name)
                alike = [each for each in os.listdir(found) if normalize("NFC", each) == wanted]
                if len(alike) > 1:
                    raise OffLimits(field)
                name = alike[0] if alike else name
        found = os.path.join(found, name)
    return Path(os.path.realpath(found))


def _through_links(plain: str, real: Path, context: Context) -> str:
    """A link must not lead out of a grant, so we name where it leads.

    A served folder keeps the name that the command gives it, even if that is a link itself.
    """
    roots = [PurePosixPath(word) for word in context.command[1:] if word.startswith("/")]
    if any(map(PurePosixPath(plain).is_relative_to, roots)):
        for root in roots:
            if real.is_relative_to(real_root := os.path.realpath(root)):
                return str(root / real.relative_to(real_root))
    return str(real)
