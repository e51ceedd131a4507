"""The settings of an `http` target."""

from typing import Annotated

from pydantic import Field, field_validator

from .fields import SecretRef, Section

HeaderName = Annotated[str, Field(pattern=r"^[A-Za-z0-9-]{1,64}$")]
HeaderValue = Annotated[str, Field(pattern=r"^[ -~]{0,1024}$", coerce_numbers_to_str=True)]
# A name or an IPv4 address, perhaps with a port. `*.` needs two labels after it.
Host = Annotated[
    str, Field(pattern=r"^(\*\.[a-z0-9-]+\.)?[a-z0-9-]+(\.[a-z0-9-]+)*(:[0-9]{1,5})?$")
]

_OUR_HEADERS = {"authorization", "connection", "host", "if-match", "transfer-encoding"}


class Api(Section):
    openapi: str | None = Field(default=None, min_length=1)
    raw: bool = False
    # The operations that agents see, as globs. The others stay known to `observe` and `request`.
    operations: list[str] | None = None
    headers: dict[HeaderName, HeaderValue | SecretRef] = {}
    # Path parameters that may hold a slash, where they end the path.
    path_slashes: list[str] = []
    # Path parameters that may hold a slash anywhere, for a server that routes before it decodes.
    encoded_slashes: list[str] = []
    # Other hosts to which a GET may be redirected. They get no credential and none of `headers`.
    redirect_hosts: list[Host] = []
    # Fields that change by themselves, beyond those that derived contracts recognise.
    volatile: list[str] = []

    @field_validator("headers")
    @classmethod
    def _not_our_headers(cls, headers: dict[str, str | SecretRef]) -> dict[str, str | SecretRef]:
        for name in headers:
            if name.lower() in _OUR_HEADERS or name.lower().startswith("content-"):
                raise ValueError(f"{name} is set by Counterseal; credentials go under auth")
        return headers
