"""The service identity under which a target is reached."""

from typing import Self

from pydantic import model_validator

from .fields import SecretRef, Section


class Auth(Section):
    bearer: SecretRef | None = None

    @model_validator(mode="after")
    def _one_scheme(self) -> Self:
        if sum(value is not None for _, value in self) != 1:
            raise ValueError(f"name exactly one scheme: {', '.join(type(self).model_fields)}")
        return self
