"""The settings for what one owner may have."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, StrictInt, model_validator

from orchestrator.base.config_types import Count, Name, Size, Slots, Table


def _none_if_unlimited(value: object) -> object:
    return None if isinstance(value, str) and value.strip().lower() == "unlimited" else value


_OR_UNLIMITED = BeforeValidator(_none_if_unlimited)


class Quotas(Table):
    """None is no limit."""

    workspaces: Annotated[Count | None, _OR_UNLIMITED] = None
    # An eval needs a browser box, a build box and a room.
    boxes: Annotated[Annotated[StrictInt, Field(ge=3)] | None, _OR_UNLIMITED] = None
    disk: Annotated[Size | None, _OR_UNLIMITED] = None
    turns: Annotated[Count | None, _OR_UNLIMITED] = None
    turns_per_day: Annotated[Count | None, _OR_UNLIMITED] = None
    requests: Annotated[Slots | None, _OR_UNLIMITED] = 200


class QuotasConfig(Quotas):
    roles: Mapping[Name, Quotas] = {}

    def of(self, roles: Iterable[str]) -> Quotas:
        """For each quota, the most that any of the roles allows."""
        highest = {name: getattr(self, name) for name in Quotas.model_fields}
        for role in self.roles.keys() & roles:
            for name in self.roles[role].model_fields_set:
                highest[name] = _higher(highest[name], getattr(self.roles[role], name))
        return Quotas.model_construct(**highest)

    @model_validator(mode="after")
    def _roles_only_raise(self) -> Self:
        """A caller can leave a role out, so one that lowered a quota would hold nobody."""
        for role, quotas in self.roles.items():
            for name in sorted(quotas.model_fields_set):
                if _higher(getattr(self, name), own := getattr(quotas, name)) != own:
                    raise ValueError(
                        f"should have a {name} no higher than that of its role {role!r:.80},"
                        " since a role can only raise a quota"
                    )
        return self


def _higher(one: int | None, other: int | None) -> int | None:
    return None if one is None or other is None else max(one, other)
