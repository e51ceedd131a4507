"""Web Push. It needs no setting, unless a push service has an address that is not public."""

from typing import Annotated

from pydantic import IPvAnyNetwork, field_validator
from pydantic_settings import NoDecode

from .environment import Variables, read


class Push(Variables):
    push_allow: Annotated[list[IPvAnyNetwork], NoDecode] = []

    @field_validator("push_allow", mode="before")
    @classmethod
    def _networks(cls, value: object) -> object:
        return value.replace(",", " ").split() if isinstance(value, str) else value


PUSH_ALLOW = read(Push).push_allow
