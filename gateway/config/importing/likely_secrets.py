"""Whether a value is probably a secret, by its name and its look.

Not everything is taken for one: a secret is masked wherever it occurs in a result.
"""

import os
import re

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET_WORD = re.compile(
    r".*(token|secret|passw(or)?d|passphrase|credential|(api|access|private|license)key)s?"
    r"|keys?|pass|pwd?|pat|auth|authorization|bearer|cookies?|creds|dsn|jwt|sig|signature|webhook"
)
# TOKEN_FILE and AUTH_MODE say something about a secret, and are none.
_ABOUT_A_SECRET = {"file", "path", "dir", "url", "uri", "endpoint", "host", "id", "name", "type"}
_ABOUT_A_SECRET |= {"mode", "method", "provider", "header", "prefix", "user", "username", "limit"}
# A switch, a small number, or a variable that a shell will expand.
_HARMLESS = re.compile(r"(?i:true|false|yes|no|on|off|none|null)|\d{0,3}|\$\{\w+\}|\$[A-Z_]+")

_KNOWN_FORM = re.compile(
    r"(?<![A-Za-z0-9])(sk-|[sr]k_(live|test)_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|AKIA"
    r"|AIza|ntn_|sbp_|lin_api_|hf_|eyJ)(?=[\w-]*[\dA-Z])[\w-]{12,}"
    r"|PRIVATE KEY-----|\b(?i:bearer) +[\w.~+/=-]{4,}"
    r"|://[^/\s:@]*:[^\s@]*[ -?A-~]@|\w:[!-~]+@tcp\("  # a password in an address
)
_ASSIGNMENT = re.compile(
    r"""(?<![\w-])(?=--([\w-]{1,64}) +([!-,.-~][!-~]*)"""
    r"""|(?<!/)([\w-]{1,64})(?:\\{0,3}["'])?\s*(?:=|:(?!//))\s*([!-~]+))"""
)
_RUN = re.compile(r"[A-Za-z0-9]{20,}")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_VERSION_OR_HOST = re.compile(r"[@#](sha256:[0-9a-f]{64}|[0-9a-f]{40})\b|://[\w.-]+(?=[:/]|$)")
_FILE = re.compile(r"/\.\w|\.[a-z][a-z\d]{1,4}$")
_PATH = re.compile(r"(~|\.{1,2})?/|[A-Za-z]:[\\/]")


def is_secret(value: str, name: str = "") -> bool:
    """`name` is the variable, option, header or parameter that has the value."""
    if _HARMLESS.fullmatch(value.strip()):
        return False
    if holds_one(value):
        return True
    if names_one(name):
        return not _is_named_secret_but_harmless(value, name)
    words = _words(name)
    return _looks_random(value) and not (words and words[-1] in ("id", "ids", "ref"))


def names_one(name: str) -> bool:
    words = _words(name)
    if " ".join(words[-2:]) in ("webhook url", "auth header", "authorization header"):
        return True
    if not words or words[0] == "no" or words[-1] in _ABOUT_A_SECRET:
        return False
    return any(map(_SECRET_WORD.fullmatch, words))


def holds_one(text: str) -> bool:
    """As a connection string, a JSON object or a line for the shell may."""
    if _KNOWN_FORM.search(text):
        return True
    for found in _ASSIGNMENT.finditer(text):
        name, value = found[1] or found[3], (found[2] or found[4]).strip("\"'")
        if names_one(name) and not _HARMLESS.fullmatch(value):
            return True
    return False


def _is_named_secret_but_harmless(value: str, name: str) -> bool:
    if value.isdecimal():
        return _words(name)[-1] == "tokens"  # MAX_TOKENS
    # A key in base64 may begin with a slash too.
    return bool(_PATH.match(value)) and (os.path.exists(value) or bool(_FILE.search(value)))


def _looks_random(value: str) -> bool:
    if _PATH.match(value):
        return False
    rest = _VERSION_OR_HOST.sub("", value)
    return bool(_UUID.search(rest)) or any(map(_is_mixed, _RUN.findall(rest)))


def _is_mixed(run: str) -> bool:
    """More than a name in camel case is."""
    changes_of_case = len(re.findall(r"[a-z][A-Z]", run))
    return len(re.findall(r"\d+", run)) > 1 or changes_of_case > len(run) / 5


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]
