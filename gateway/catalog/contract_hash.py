"""The hash of a tool's contract and of where it is sent. When it moves, waiting work is void."""

from approvals.types import Json
from gateway import packs
from gateway.config.contracts import Contract
from gateway.config.targets import Target

from . import pins

# What the first release hashed for settings that were left out. These tables never grow: a later
# setting counts only where it is written, so adding one moves no stored hash.
_TARGET: Json = {"command": None, "url": None, "env": {}, "auth": None, "headers": {}}
_SCHEMES: dict[str, Json] = {
    "bearer": {},
    "header": {"prefix": ""},
    "basic": {},
    "client_credentials": {"scopes": [], "audience": None, "resource": None, "send": "basic"},
    "google_service_account": {"subject": None, "token_url": None},
}
# The settings that say where a call goes, and as whom.
_HASHED = {*_TARGET, "dsn", "tls", "kubeconfig", "in_cluster", "redirect_hosts", "stateful"}
_HASHED |= {"cwd", "placeholders"}
# And those that say what of a statement is tried beforehand, and shown.
_HASHED |= {"rehearse", "tables", "functions", "sensitive"}


def of(contract: Contract, settings: Target) -> str:
    where = _TARGET | settings.model_dump(mode="json", include=_HASHED, exclude_unset=True)
    if auth := where["auth"]:
        where["auth"] = dict.fromkeys(_SCHEMES) | {
            scheme: _SCHEMES.get(scheme, {}) | written
            for scheme, written in auth.items()
            if written is not None
        }
    if isinstance(settings.pack, packs.Applied):
        # Its functions, and its contracts for the reads, decide what this contract means.
        where["pack"] = settings.pack.digest
    return pins.hash_of([contract.declared(), where])
