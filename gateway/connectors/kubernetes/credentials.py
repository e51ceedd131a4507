"""Where a cluster is and who we are there, from a kubeconfig or from our own pod."""

import base64
import hashlib
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from yarl import URL

from approvals.types import Json
from gateway.config import safeyaml
from gateway.config.text import Unreadable

from ..base import NotSent

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")

# Anything else is refused and not ignored: without its `as`, say, a user may do more.
_UNDERSTOOD = {
    "cluster": {"server", "certificate-authority-data", "disable-compression", "extensions"},
    "user": {"token", "client-certificate-data", "client-key-data", "extensions"},
}
_RUNS = "would run a program. Use a service account's token, or a client certificate"
_NAMES_A_FILE = "names a file. `kubectl config view --minify --flatten` puts the content in"
_WHY_NOT = {
    "exec": _RUNS,
    "auth-provider": _RUNS,
    "certificate-authority": _NAMES_A_FILE,
    "client-certificate": _NAMES_A_FILE,
    "client-key": _NAMES_A_FILE,
    "tokenFile": "names a file. Give the token itself, as `token`",
    "proxy-url": "is not used. Only the installation can name a proxy",
    "insecure-skip-tls-verify": "would trust any server. Give certificate-authority-data",
}


@dataclass(frozen=True)
class Credentials:
    server: str
    ca: str | None
    token: str | None = field(default=None, repr=False)
    certificate: str | None = field(default=None, repr=False)
    key: str | None = field(default=None, repr=False)

    @property
    def address(self) -> str:
        """With its authority, since a tunnel or a pod sees every cluster at the same URL."""
        if self.ca is None:
            return self.server
        fingerprint = hashlib.sha256("".join(self.ca.split()).encode()).hexdigest()[:16]
        return f"{self.server} (CA {fingerprint})"


class _Unusable(Exception):
    """It quotes no value."""


def from_kubeconfig(text: str, secret: str) -> Credentials:
    """Raises NotSent."""
    try:
        return _parse(safeyaml.load(text.lstrip("\ufeff")))
    except Unreadable:
        why = "it is not valid YAML"
    except _Unusable as error:
        why = str(error)
    raise NotSent(f"The kubeconfig in the secret {secret} cannot be used: {why}.")


def of_this_pod() -> Credentials:
    """Ask before each request, since the kubelet replaces the token. Raises NotSent."""
    host, port = (os.environ.get(f"KUBERNETES_SERVICE_{part}") for part in ("HOST", "PORT"))
    if not (host and port):
        raise NotSent("in_cluster is set, but this process does not run in a pod.")
    try:
        ca, token = ((SERVICE_ACCOUNT / name).read_text().strip() for name in ("ca.crt", "token"))
    except (OSError, ValueError):
        raise NotSent(f"This pod has no service account's token in {SERVICE_ACCOUNT}.") from None
    return Credentials(f"https://{f'[{host}]' if ':' in host else host}:{port}", ca, token)


def _parse(config: Any) -> Credentials:
    if not isinstance(config, dict):
        raise _Unusable("it must be the file's content, not its name")
    contexts, clusters, users = (_entries(config, part) for part in ("context", "cluster", "user"))
    current = config.get("current-context") or (next(iter(contexts)) if len(contexts) == 1 else "")
    if (context := contexts.get(str(current))) is None:
        raise _Unusable("its current-context names none of its contexts")
    cluster, user = clusters.get(str(context.get("cluster"))), users.get(str(context.get("user")))
    if cluster is None or user is None:
        raise _Unusable("it lacks the cluster or the user of its current context")
    certificate, key = _pem(user, "client-certificate-data"), _pem(user, "client-key-data")
    token = str(user.get("token") or "").strip() or None
    if bool(certificate) != bool(key) or not (token or key):
        raise _Unusable("its user needs a token, or client-certificate-data and client-key-data")
    ca = _pem(cluster, "certificate-authority-data")
    return Credentials(_server(cluster.get("server")), ca, token, certificate, key)


def _entries(config: Json, part: str) -> dict[str, Json]:
    listed, found = config.get(f"{part}s") or [], {}
    for each in listed if isinstance(listed, list) else [None]:
        if not (isinstance(each, dict) and isinstance(each.get(part), dict)):
            raise _Unusable(f"each of its {part}s needs a name and a {part}")
        if (name := str(each.get("name"))) in found:
            raise _Unusable(f"two of its {part}s have the same name")
        found[name] = each[part]
        for key, value in each[part].items() if part in _UNDERSTOOD else ():
            if key not in _UNDERSTOOD[part] and value not in (None, False, ""):
                raise _Unusable(f"`{key[:30]}` {_WHY_NOT.get(key, 'is not supported')}")
    return found


def _pem(entry: Json, key: str) -> str | None:
    if not entry.get(key):
        return None
    try:
        return base64.b64decode("".join(str(entry[key]).split()), validate=True).decode()
    except ValueError:
        raise _Unusable(f"its {key} is not PEM in base64") from None


def _server(written: Any) -> str:
    try:
        url = URL(str(written))
    except ValueError:
        url = URL()
    if url.scheme != "https" or not url.host or url.user or url.password or url.query_string:
        raise _Unusable("its server must be an https:// address, without credentials or a query")
    return str(url.with_fragment(None)).rstrip("/")
