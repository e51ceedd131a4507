"""Someone else's words, made fit for a mailbox or a chat room."""

import re
import unicodedata

from approvals.preview import invisible

LONGEST = 200
# Enough to see the whole of whatever begins within the part that is shown.
_EXAMINED = 2000

_PRIVATE = [
    (re.compile(pattern), label)
    for pattern, label in (
        (r"[^\s@<>(),;\"]{1,254}@[\w-]+(?:\.[\w-]+)+", "[e-mail address]"),
        (r"(?i)(?<![a-z])(?:bearer|basic) (?=\S*[\d=])[\w.~+/=-]{8,}", "[token]"),
        (r"eyJ[\w-]+\.[\w-]+\.[\w-]*", "[token]"),
        (
            r"(?<![A-Za-z])(?:cs[a-z]?_|whsec_|[spr]k[_-]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-"
            r"|AKIA|AIza)[\w+/=-]{16,}",
            "[token]",
        ),
        (r"(?<![A-Za-z0-9])[A-Za-z]{2}\d{2}(?=[A-Za-z]*\d)[A-Za-z0-9]{11,30}\b", "[IBAN]"),
        (r"[A-Z]{2}\d{2}(?:[ -]?[A-Z0-9]{4}){2,7}(?:[ -]?[A-Z0-9]{1,3})?", "[IBAN]"),
        (r"(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z0-9]{24,}={0,2}", "[token]"),
        (r"\d(?:[ .-]?\d){12,}", "[number]"),
    )
]
# Mail and chat programs make links of bare names and addresses, with or without a scheme.
_ACTIVE = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?<=\S)[.\u3002](?=[^\W\d_]{2})", "[.]"),
        (r"(?<=\d)\.(?=\d{1,3}\.\d{1,3}\.\d)", "[.]"),
        (r"(?<=[A-Za-z0-9]):(?=[^\s\d])|(?<=[A-Za-z]):(?=\d)", "[:]"),
        (r"(?<=[/\\])(?=[/\\])", " "),
        (r"@", "(at)"),
        (r"<", "\u2039"),
        (r">", "\u203a"),
        (r"\](?=\()", "] "),  # Markdown's link
        (r"=\?", "= ?"),  # a mail header's encoded word, which could hold a line break
    )
]


def inert(text: str) -> str:
    """One short line that holds no recognisable secret, and cannot mention or link."""
    line = redacted(text)
    if len(line) > LONGEST:
        line = line[: LONGEST - 1] + "\u2026"
    for pattern, replacement in _ACTIVE:
        line = pattern.sub(replacement, line)
    return line


def redacted(text: str) -> str:
    if len(text) > _EXAMINED:
        head, _, last = text[:_EXAMINED].rpartition(" ")
        text = f"{head or last} \u2026"  # Without the last word, which may be half a secret.
    # Look-alike and invisible characters would hide a pattern from us, and not from a reader.
    words = " ".join(unicodedata.normalize("NFKC", text).split())[: 2 * _EXAMINED]
    line = words.translate(dict.fromkeys(map(ord, invisible.labels(words))))
    for pattern, label in _PRIVATE:
        line = pattern.sub(label, line)
    return line
