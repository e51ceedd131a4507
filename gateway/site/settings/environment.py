"""What the host decides, read from COUNTERSEAL_* variables."""

import re
from contextlib import suppress
from pathlib import Path
from typing import TypeVar
from urllib.parse import parse_qsl, urlencode, urlsplit

from django.core.exceptions import ImproperlyConfigured
from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from gateway.site.folders import default_data_dir


class Variables(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="COUNTERSEAL_", env_ignore_empty=True)


V = TypeVar("V", bound=Variables)


def read(variables: type[V]) -> V:
    try:
        return variables()
    except ValidationError as error:
        first = error.errors()[0]
        name = "_".join(["COUNTERSEAL", *map(str, first["loc"])]).upper()
        message = first["msg"].removeprefix("Value error, ")
        raise ImproperlyConfigured(f"{name}: {message}") from None


class Environment(Variables):
    data_dir: Path = Field(default_factory=default_data_dir)
    keys_file: Path | None = None
    database_url: str = ""
    redis_url: str = ""
    public_url: str = "http://127.0.0.1:8000"
    allowed_hosts: str = ""
    trusted_proxies: str = "127.0.0.1"
    outbound_proxy: SecretStr = SecretStr("")
    outbound_direct: str = ""
    worker_threads: int = Field(default=32, ge=2)
    lease_seconds: float = Field(default=15, ge=1)
    # Where other processes reach the sessions that this one holds. `hostname`: this host's name.
    session_host: str = "127.0.0.1"
    # The ports that it may take for that: `7400-7419`. With 0, the system chooses.
    session_ports: str = "0"

    @field_validator("session_ports")
    @classmethod
    def _ports(cls, ports: str) -> str:
        found = re.fullmatch(r"([0-9]{1,5})(?:-([0-9]{1,5}))?", ports)
        if not (found and int(found[1]) <= int(found[2] or found[1]) <= 65535):
            raise ValueError("give a port, or a range such as 7400-7419")
        return ports

    @field_validator("data_dir", "keys_file")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        return path and path.expanduser().absolute()

    @field_validator("public_url")
    @classmethod
    def _origin(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.path.strip("/"):
            raise ValueError("give a scheme and a host, no path: https://approvals.example.com")
        return f"{parts.scheme}://{parts.netloc}"

    @field_validator("outbound_proxy")
    @classmethod
    def _proxy(cls, url: SecretStr) -> SecretStr:
        # The parser's own complaint would quote a password.
        with suppress(ValueError):
            parts = urlsplit(url.get_secret_value())
            if not url or (parts.scheme == "http" and parts.port and not parts.path.strip("/")):
                return url
        raise ValueError("give http://HOST:PORT, or http://USER:PASSWORD@HOST:PORT")

    @field_validator("database_url")
    @classmethod
    def _postgresql(cls, url: str) -> str:
        if url and urlsplit(url).scheme not in ("postgres", "postgresql"):
            raise ValueError("give a postgresql:// address, or leave it unset for SQLite")
        return url

    @field_validator("redis_url")
    @classmethod
    def _redis(cls, url: str) -> str:
        if url and urlsplit(url).scheme not in ("redis", "rediss"):
            raise ValueError("give a redis:// or rediss:// address")
        return _with_certificate_check(url) if urlsplit(url).scheme == "rediss" else url


def _with_certificate_check(url: str) -> str:
    """Celery checks nothing unless it is told to. A checked certificate's name is checked too."""
    parts = urlsplit(url)
    query = dict(parse_qsl(parts.query))
    # Celery also takes CERT_NONE and the like; the Redis client takes only these.
    wanted = query.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    if wanted not in ("required", "optional", "none"):
        raise ValueError("ssl_cert_reqs is required, optional or none")
    return parts._replace(query=urlencode({**query, "ssl_cert_reqs": wanted})).geturl()
