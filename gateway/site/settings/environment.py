"""What the host decides, read from COUNTERSEAL_* variables."""

from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured
from pydantic import Field, ValidationError, field_validator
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
    worker_threads: int = Field(default=32, ge=2)
    lease_seconds: float = Field(default=15, ge=1)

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
        return url
