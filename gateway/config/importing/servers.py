"""One server, as a client's file describes it."""

import json
import re
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

MAX_LENGTH = 64 * 1024
# NUL and half of a surrogate pair cannot be passed on. `values.py` uses the last range itself.
UNUSABLE = re.compile("[\0\ud800-\udfff\U00100000-\U0010ffff]")
# These say how the client shows or asks, which has no counterpart in a target.
_ONLY_FOR_THE_CLIENT = {"description", "name", "gallery", "version", "dev", "alwaysLoad"}


class LeftOut(Exception):
    """Why a server does not become a target. It never quotes a value."""


def _as_text(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, bool | int | float) else value


Text = Annotated[str, BeforeValidator(_as_text)]


class Server(BaseModel):
    model_config = ConfigDict(extra="allow", frozen=True, defer_build=True)

    type: str = Field(default="", validation_alias=AliasChoices("type", "transport"))
    command: str = ""
    args: list[Text] = []
    env: dict[str, Text | None] = {}
    env_file: str = Field(default="", alias="envFile")
    cwd: str = ""
    url: str = Field(default="", validation_alias=AliasChoices("url", "serverUrl"))
    headers: dict[str, Text | None] = {}
    oauth: Any = Field(default=None, validation_alias=AliasChoices("oauth", "auth"))
    disabled: bool = False
    enabled: bool = True
    sandboxed: bool = Field(default=False, alias="sandboxEnabled")
    disabled_tools: list[str] = Field(default=[], alias="disabledTools")

    @property
    def signs_in(self) -> bool:
        return bool(self.oauth) or self.oauth == {}

    @property
    def unread_keys(self) -> list[str]:
        extra = self.model_extra or {}
        return [key for key, value in extra.items() if value and key not in _ONLY_FOR_THE_CLIENT]


class SignIn(BaseModel):
    """`oauth` in Claude Code and VS Code, `auth` in Cursor."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    client_id: Text = Field(default="", validation_alias=AliasChoices("clientId", "CLIENT_ID"))
    client_secret: Text = Field(
        default="", validation_alias=AliasChoices("clientSecret", "CLIENT_SECRET"), repr=False
    )
    scopes: str | list[str] = Field(default="", validation_alias=AliasChoices("scopes", "scope"))


def sign_in(server: Server) -> SignIn:
    written = server.oauth if isinstance(server.oauth, dict) else {}
    try:
        return SignIn.model_validate({k: v for k, v in written.items() if v is not None})
    except ValidationError as error:
        raise LeftOut(first_problem(error)) from None


def described(written: Any) -> Server:
    if not isinstance(written, dict):
        raise LeftOut("it is not a JSON object")
    as_text = json.dumps(written, ensure_ascii=False)
    if len(as_text) > MAX_LENGTH:
        raise LeftOut(f"its entry is longer than {MAX_LENGTH:,} characters")
    if UNUSABLE.search(as_text) or "\\u0000" in as_text:
        raise LeftOut("it holds NUL, or another character that cannot be passed on")
    try:
        return Server.model_validate({k: v for k, v in written.items() if v is not None})
    except ValidationError as error:
        raise LeftOut(first_problem(error)) from None


def first_problem(error: ValidationError) -> str:
    found = error.errors()[0]
    message = found["msg"].removeprefix("Value error, ").replace("Input should", "must")
    return f"`{found['loc'][0]}` {message}" if found["loc"] else message
