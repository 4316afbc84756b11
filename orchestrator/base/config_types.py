"""The kinds of value that the tables of settings have in common."""

import os
import re
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    StrictFloat,
    StrictInt,
    ValidationInfo,
)

from orchestrator.base.quantities import MB, format_size, parse_duration, parse_size


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Listen(NamedTuple):
    host: str
    port: int

    @property
    def is_loopback(self) -> bool:
        return ip_address(self.host).is_loopback

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def _listen(value: object) -> Listen:
    host, _, port = str(value).strip().lower().rpartition(":")
    try:
        address = ip_address("127.0.0.1" if host == "localhost" else host.strip("[]"))
        if 0 <= int(port) < 65536:
            return Listen(str(address), int(port))
    except ValueError:
        pass
    raise ValueError('should be an IP address and a port, such as "127.0.0.1:8400"')


def _table_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name):
        raise ValueError("should be named with 1 to 64 letters, digits, hyphens and underscores")
    return name


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    if "\0" in str(path):
        raise ValueError("should be a path")
    return Path(info.context or "", os.path.expanduser(path)).absolute()


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError('should be the name of an environment variable, such as "SMTP_PASSWORD"')
    return name


def at_least(floor: int) -> AfterValidator:
    def check(size: int) -> int:
        if size < floor:
            raise ValueError(f"should be at least {format_size(floor)}")
        return size

    return AfterValidator(check)


Duration = Annotated[float, BeforeValidator(parse_duration), Field(gt=0, allow_inf_nan=False)]
Size = Annotated[int, BeforeValidator(parse_size), at_least(MB), Field(lt=1 << 60)]
Count = Annotated[StrictInt, Field(ge=0)]
Slots = Annotated[StrictInt, Field(ge=1)]
Amount = Annotated[StrictFloat, Field(ge=0, allow_inf_nan=False)]
Name = Annotated[str, Field(min_length=1, max_length=256)]
TableName = Annotated[str, AfterValidator(_table_name)]
"""The NAME in a table such as `[agents.NAME]`."""
Variable = Annotated[str, AfterValidator(_variable)]
ListenAddress = Annotated[Listen, PlainValidator(_listen)]
LocalPath = Annotated[Path, AfterValidator(_beside_the_file)]
ANY_CASE = BeforeValidator(lambda word: word.lower() if isinstance(word, str) else word)
