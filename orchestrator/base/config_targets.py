"""`[targets.NAME]`: another Tentbox, to publish to."""

import os
import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, SecretStr, StrictBool, model_validator

from orchestrator.base.config_api import KEY_RULE, is_key
from orchestrator.base.config_types import Duration, Table, Variable
from orchestrator.base.hosts import bracketed, is_loopback, parse_host

_ADDRESS = re.compile(
    r"(?P<scheme>https?)://(?P<host>[\w.-]+|\[[\da-f:.]+\])(?P<port>:[0-9]{1,5})?"
    r"(?P<path>(/[\w.~%-]+)*?)(/v1)?/*",
    re.IGNORECASE,
)


def _address(value: str) -> str:
    """Without the `/v1` that people copy with it, and with the host as it will be called."""
    found = _ADDRESS.fullmatch(value.strip())
    if not found or not 0 < int((found["port"] or ":1")[1:]) < 65536:
        raise ValueError(
            "should be the address of a Tentbox's API, with no password or query, such as"
            ' "https://api.example.com"'
        )
    try:
        host = bracketed(parse_host(found["host"]))
    except ValueError:
        raise ValueError("should have a name or an IP address as its host") from None
    return f"{found['scheme'].lower()}://{host}{found['port'] or ''}{found['path']}"


class TargetConfig(Table):
    address: Annotated[str, AfterValidator(_address)]
    key: SecretStr | None = None
    key_env: Variable | None = Field(default=None, repr=False)
    callers: StrictBool = False
    allow_plain_http: StrictBool = False
    timeout: Duration = 900.0

    def read_key(self) -> str:
        if self.key_env:
            return os.environ.get(self.key_env, "").strip()
        return self.key.get_secret_value().strip() if self.key else ""

    @model_validator(mode="after")
    def _can_be_called(self) -> Self:
        if (self.key is None) == (self.key_env is None):
            raise ValueError("should have a key or a key_env, and not both")
        if self.key is not None and not is_key(self.read_key()):
            raise ValueError(f"should have one of the target's keys, which are {KEY_RULE}")
        found = _ADDRESS.fullmatch(self.address)
        assert found
        is_readable = found["scheme"] == "http" and not is_loopback(parse_host(found["host"]))
        if is_readable and not self.allow_plain_http:
            raise ValueError(
                "should have an https address, or its key would cross the network as plain text."
                " On a network that you trust, add allow_plain_http = true"
            )
        return self
