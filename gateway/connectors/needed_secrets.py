"""Whether a call could get its credentials. Nothing is sent, and no value leaves this package."""

from gateway.config.fields import SecretRef
from gateway.config.secret_use import secret_references

from .access import Access
from .base import Endpoint, NotSent


def lacking(endpoint: Endpoint, *, read_only: bool) -> list[str]:
    """The names of the secrets that such a call needs and its connector could not open."""
    settings, access = endpoint.settings, Access(endpoint)
    # An MCP connector opens both identities' sessions first, and a write reads before it sends.
    spared = "auth" if read_only and settings.kind == "http" and settings.read_auth else None
    needed = {name for path, name in secret_references(settings) if path[0] != spared}
    return sorted(name for name in needed if not _opens(access, name))


def _opens(access: Access, name: str) -> bool:
    try:
        access.reveal(SecretRef(secret=name))
    except NotSent:
        return False
    return True
