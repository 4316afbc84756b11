"""What a product sets for one workspace: each side's env, and the hosts that it may reach."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import trio

from orchestrator.base.errors import Code, TentError
from orchestrator.base.hosts import checked_entry
from orchestrator.base.quantities import KB, format_size
from orchestrator.base.shapes.workspaces import Side
from orchestrator.base.text import SURROGATE
from orchestrator.workspaces.records import Record, Records, StoredSettings

MAX_NAME = 128
MAX_VALUE = 32 * KB
MAX_VALUES = 200
MAX_ENV = 64 * KB
MAX_HOSTS = 100

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


class Settings:
    """Each change is checked whole and stored, and only then shows. No message quotes a value."""

    __slots__ = ("_changing", "_id", "_records", "stored")

    def __init__(self, record: Record, records: Records) -> None:
        self.stored = record.settings
        self._id = record.id
        self._records = records
        self._changing = trio.Lock()

    @property
    def allowed_hosts(self) -> tuple[str, ...]:
        return self.stored.allowed_hosts

    def env(self, side: Side) -> dict[str, str]:
        values: dict[str, str] = json.loads(self.stored.env.get(side, b"{}"))
        return values

    def env_with(self, side: Side, values: Mapping[str, str]) -> dict[str, str]:
        """The side's env as it would be. This and the next change nothing."""
        if not isinstance(values, Mapping):
            raise TentError(Code.BAD_INPUT, "The values have no names.", "Give a dictionary.")
        _check_count(len(values), MAX_VALUES, "values on one side")
        for name, value in values.items():
            _check_value(_checked_name(name), value)
        self._with_env(side, env := self.env(side) | dict(values))
        return env

    def env_without(self, side: Side, names: Sequence[str]) -> dict[str, str]:
        unwanted = [_checked_name(name) for name in _listed(names, MAX_VALUES, "names")]
        values = self.env(side)
        if unknown := [name for name in unwanted if name not in values]:
            message = f"The {side} side of {self._id} has no value {unknown[0]}."
            listing = f"tentbox env ls {self._id}{' --live' if side == 'live' else ''}"
            raise TentError(Code.NOT_FOUND, message, f"`{listing}` shows what is there.")
        return {name: value for name, value in values.items() if name not in unwanted}

    async def change_env(self, side: Side, env: Callable[[], Mapping[str, str]]) -> None:
        """`env` is one of those two, and is asked once no other change can come between."""
        await self._change(lambda: self._with_env(side, env()))

    async def add_hosts(self, hosts: Sequence[str]) -> None:
        entries = set(map(_checked_host, _listed(hosts, MAX_HOSTS, "hosts")))
        await self._change(lambda: self._with_hosts(entries.union(self.allowed_hosts)))

    async def remove_hosts(self, hosts: Sequence[str]) -> None:
        unwanted = {
            # What an earlier release let in must be able to go, whatever the rules are now.
            host if host in self.allowed_hosts else _checked_host(host)
            for host in _listed(hosts, MAX_HOSTS, "hosts")
        }

        def without() -> StoredSettings:
            if unknown := unwanted.difference(self.allowed_hosts):
                raise TentError(
                    Code.NOT_FOUND,
                    f"{min(unknown)} is not among the hosts that were added for {self._id}.",
                    f"`tentbox allow ls {self._id}` shows them. `network.allow` holds the others.",
                )
            return self._with_hosts(set(self.allowed_hosts) - unwanted)

        await self._change(without)

    async def _change(self, changed: Callable[[], StoredSettings]) -> None:
        async with self._changing:
            settings = changed()
            await self._records.set_settings(self._id, settings)
            self.stored = settings

    def _with_env(self, side: Side, values: Mapping[str, str]) -> StoredSettings:
        _check_count(len(values), MAX_VALUES, "values on one side")
        if sum(len(name) + len(value.encode()) for name, value in values.items()) > MAX_ENV:
            raise TentError(
                Code.TOO_LARGE,
                f"The {side} side's names and values would be over {format_size(MAX_ENV)}.",
                "Remove some, or put long texts in the project's files.",
            )
        text = json.dumps(values, ensure_ascii=False, sort_keys=True, separators=(",", ":"))
        return replace(self.stored, env={**self.stored.env, side: text.encode()})

    def _with_hosts(self, entries: set[str]) -> StoredSettings:
        _check_count(len(entries), MAX_HOSTS, "hosts of its own")
        return replace(self.stored, allowed_hosts=tuple(sorted(entries)))


def _listed(items: Sequence[str], most: int, what: str) -> Sequence[str]:
    if isinstance(items, str):  # which would be taken letter by letter
        raise TentError(Code.BAD_INPUT, f"The {what} are one text.", "Give a list of them.")
    _check_count(len(items), most, what)
    return items


def _check_count(count: int, most: int, what: str) -> None:
    if count > most:
        message = f"A workspace can have {most} {what}, and this would be {count:,}."
        raise TentError(Code.TOO_LARGE, message, "Give fewer, or remove some first.")


def _checked_name(name: object) -> str:
    if isinstance(name, str) and len(name) <= MAX_NAME and _NAME.fullmatch(name):
        return name
    start, equals, _ = str(name).partition("=")
    raise TentError(
        Code.BAD_INPUT,
        f"{start[:80] + (equals and '=…')!r} is not a name for a value.",
        f"Use 1 to {MAX_NAME} of A-Z, a-z, 0-9 and _, with no digit first, as in VITE_API_URL.",
    )


def _check_value(name: str, value: object) -> None:
    if not isinstance(value, str):
        raise TentError(Code.BAD_INPUT, f"The value of {name} is not a text.", "Give it as one.")
    if len(value) > MAX_VALUE or len(value.encode(errors="replace")) > MAX_VALUE:
        message = f"The value of {name} is over {format_size(MAX_VALUE)}."
        raise TentError(Code.TOO_LARGE, message, "Put it in one of the project's files.")
    if SURROGATE.search(value):
        message = f"The value of {name} is not valid UTF-8."
        raise TentError(Code.BAD_INPUT, message, "Convert it, or give binary data as Base64.")
    if "\0" in value:
        message = f"The value of {name} holds a NUL, at which process.env would cut it off."
        raise TentError(Code.BAD_INPUT, message, "Give binary data as Base64.")


def _checked_host(host: object) -> str:
    if not isinstance(host, str):
        raise TentError(Code.BAD_INPUT, f"The host {host!r:.80} is not a text.", "Give it as one.")
    try:
        return checked_entry(host)
    except ValueError as error:
        fix = "Write it as an entry of `network.allow`."
        raise TentError(Code.BAD_INPUT, f"{host[:80]!r} {error}.", fix) from None
