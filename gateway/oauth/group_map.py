"""COUNTERSEAL_OIDC_GROUPS: what each of the provider's groups gives. Read with the settings."""

import json
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, StringConstraints

Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")]


class Access(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    workspace: Name = "default"
    roles: list[Literal["operator", "approver", "admin", "auditor"]] = []
    groups: list[Name] = []


def parse_group_map(text: str) -> dict[str, list[Any]]:
    try:
        mapping = json.loads(text)
    except ValueError:
        mapping = None
    if not isinstance(mapping, dict):
        raise ValueError('give a JSON object such as {"Finance": {"roles": ["approver"]}}')
    return {name: each if isinstance(each, list) else [each] for name, each in mapping.items()}
