"""The settings of the API on TCP."""

import os
import re
from collections.abc import Mapping
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, model_validator

from orchestrator.base.config_types import (
    Duration,
    ListenAddress,
    Name,
    Slots,
    Table,
    TableName,
    Variable,
)
from orchestrator.base.errors import Code, TentError
from orchestrator.base.names import MAX_ROLES, OPERATOR

MIN_KEY, MAX_KEY = 24, 512
KEY_RULE = f"{MIN_KEY} to {MAX_KEY} ASCII characters with no space"


def is_key(text: str) -> bool:
    return bool(re.fullmatch(f"[!-~]{{{MIN_KEY},{MAX_KEY}}}", text))


def check_key_env(setting: str, key: str, fix: str) -> None:
    """Apart from the settings' validation, since a backup reads those without the variables."""
    if not is_key(key):
        problem = f"does not hold {KEY_RULE}" if key else "is empty or not set"
        message = f"The environment variable that {setting}.key_env names {problem}."
        raise TentError(Code.BAD_INPUT, message, fix)


def _key(key: SecretStr) -> SecretStr:
    if not is_key(key.get_secret_value().strip()):
        raise ValueError(f"should be {KEY_RULE}, such as `openssl rand -hex 32` prints")
    return key


def _printable(name: str) -> str:
    if not name.isprintable():
        raise ValueError("should have only printable characters")
    return name


def _address(value: str) -> str:
    address = value.strip().lower().rstrip("/")
    if not re.fullmatch(r"https?://[a-z0-9.-]+(:\d{1,5})?", address):
        raise ValueError('should be a scheme and a host, as in "https://api.example.com"')
    return address


_Printable = Annotated[Name, AfterValidator(_printable)]


class KeyConfig(Table):
    key: Annotated[SecretStr, AfterValidator(_key)] | None = None
    key_env: Variable | None = Field(default=None, repr=False)
    owner: _Printable | None = None
    roles: Annotated[tuple[_Printable, ...], Field(max_length=MAX_ROLES)] = ()

    def read_key(self) -> str:
        key = self.key.get_secret_value() if self.key else os.environ.get(self.key_env or "", "")
        return key.strip()

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.key is None) == (self.key_env is None):
            raise ValueError("should have a key or a key_env, and not both")
        if self.roles and self.owner is None:
            raise ValueError("should have an owner, since it has roles")
        if self.owner == OPERATOR.id:
            raise ValueError("should have no owner, if it is to be the operator's")
        return self


class ApiConfig(Table):
    listen: ListenAddress | None = None
    address: Annotated[str, AfterValidator(_address)] | None = None
    keys: Mapping[TableName, KeyConfig] = {}
    connections: Slots = 1000
    timeout: Duration = 60.0

    def answers_to(self, host: str) -> bool:
        return self.address is not None and host == str(urlsplit(self.address).hostname).rstrip(".")

    @model_validator(mode="after")
    def _has_a_key(self) -> Self:
        if self.listen and not self.keys:
            raise ValueError("should have an [api.keys.NAME] with a key, since it has a listen")
        return self
