"""Each side's secrets. They stay in the database, and no message quotes what may be a value."""

import re
from collections.abc import Mapping, Sequence

from orchestrator.base.errors import Code, TentError
from orchestrator.base.quantities import KB, format_size
from orchestrator.base.shapes.workspaces import SecretInfo, Side
from orchestrator.engine.outside.secret import NAME, Binding, Secret
from orchestrator.workspaces.records import Records

MAX_NAME = 128
MAX_SECRETS = 100
# A shorter one would be blanked out of answers wherever its letters happen to stand.
MIN_VALUE = 4
MAX_VALUE = 8 * KB


class Secrets:
    __slots__ = ("_id", "_records")

    def __init__(self, workspace: str, records: Records) -> None:
        self._id = workspace
        self._records = records

    async def set(self, side: Side, name: str, value: str, host: str | None) -> None:
        """Without `host`, a secret that is bound stays bound."""
        secret = Secret(_checked_value(_checked_name(name), value), _binding(host))
        if await self._records.set_secret(self._id, side, name, secret, most=MAX_SECRETS):
            return
        if not await self._records.has(self._id):
            message = f"The workspace {self._id} was removed."
            raise TentError(Code.NOT_FOUND, message, "`tentbox ls` shows what is there.")
        message = f"A side can have {MAX_SECRETS} secrets, and this would be one more."
        raise TentError(Code.TOO_LARGE, message, "Remove one first.")

    async def remove(self, side: Side, names: Sequence[str]) -> None:
        """All of them, or none."""
        if isinstance(names, str):  # which would be taken letter by letter
            raise TentError(Code.BAD_INPUT, "The names are one text.", "Give a list of them.")
        if len(names) > MAX_SECRETS:
            message = f"A side has at most {MAX_SECRETS} secrets, and these are {len(names):,}."
            raise TentError(Code.TOO_LARGE, message, "Give fewer names.")
        known = await self.of(side)
        if unknown := [name for name in names if _checked_name(name) not in known]:
            is_a_value = any(secret.value == unknown[0] for secret in known.values())
            which = "of that name: it is the value of one" if is_a_value else unknown[0]
            listing = f"tentbox secret ls {self._id}{' --live' if side == 'live' else ''}"
            message = f"The {side} side of {self._id} has no secret {which}."
            raise TentError(Code.NOT_FOUND, message, f"`{listing}` shows what is there.")
        await self._records.remove_secrets(self._id, side, names)

    async def listed(self, side: Side) -> list[SecretInfo]:
        return [
            SecretInfo(name, str(secret.binding) if secret.binding else None)
            for name, secret in (await self.of(side)).items()
        ]

    async def of(self, side: Side) -> Mapping[str, Secret]:
        return await self._records.secrets_of(self._id, side)


def _checked_name(name: object) -> str:
    if isinstance(name, str) and len(name) <= MAX_NAME and re.fullmatch(NAME, name):
        return name
    raise TentError(
        Code.BAD_INPUT,
        "That is not a name for a secret.",
        f"Use 1 to {MAX_NAME} of A-Z, a-z, 0-9 and _, with no digit first, as in STRIPE_KEY."
        " Give the value apart from it, with no =.",
    )


def _checked_value(name: str, value: object) -> str:
    """Without what a file or `echo` puts around it, which no header could keep."""
    if not isinstance(value, str):
        raise TentError(Code.BAD_INPUT, f"The value of {name} is not a text.", "Give it as one.")
    value = value.removeprefix("\ufeff").strip(" \t\r\n")
    if len(value) > MAX_VALUE:
        message = f"The value of {name} is over {format_size(MAX_VALUE)}."
        raise TentError(Code.TOO_LARGE, message, "Give only what goes into the header.")
    if odd := re.search(r"[^ -~]", value):
        what = "a line break" if odd[0] in "\r\n" else "a character that is not printable ASCII"
        message = f"The value of {name} cannot stand in a header: it holds {what}."
        raise TentError(Code.BAD_INPUT, message, "Copy it again, as one line of plain text.")
    if len(value) < MIN_VALUE:
        what = f"has fewer than {MIN_VALUE} characters" if value else "is empty"
        fix = "Give the whole value. One that is no secret can stand in tent.ts."
        raise TentError(Code.BAD_INPUT, f"The value of {name} {what}.", fix)
    return value


def _binding(host: object) -> Binding | None:
    if host is None:
        return None
    try:
        return Binding.parse(host if isinstance(host, str) else "")
    except ValueError as error:
        fix = 'Name one host, as in "api.example.com" or "api.example.com:8443".'
        raise TentError(Code.BAD_INPUT, f"The secret's host {error}.", fix) from None
