"""Whom a request acts for: its key, and the caller that it names."""

import hashlib
import hmac
from collections.abc import Mapping
from urllib.parse import unquote_to_bytes

from starlette.datastructures import Headers

from orchestrator.base.config_api import KeyConfig, check_key_env
from orchestrator.base.errors import Code, TentError
from orchestrator.base.names import OPERATOR, Caller, check_caller
from orchestrator.workspaces.access import KeyHolder


class Keys:
    def __init__(self, keys: Mapping[str, KeyConfig]) -> None:
        self._holders: dict[bytes, KeyHolder | None] = {}
        names: dict[str, str] = {}
        for name, config in keys.items():
            fix = "Set it where Tentbox is started. `openssl rand -hex 32` prints a key."
            check_key_env(f"api.keys.{name}", key := config.read_key(), fix)
            if names.setdefault(key, name) != name:
                message = f"api.keys.{names[key]} and api.keys.{name} have the same key."
                raise TentError(Code.BAD_INPUT, message, "Give each a key of its own.")
            owner = config.owner
            self._holders[_digest(key)] = KeyHolder(owner, config.roles) if owner else None

    def holder(self, headers: Headers) -> KeyHolder | None:
        """None for a key without an owner, which is the operator's."""
        match ",".join(headers.getlist("authorization")).split():
            case [scheme, key] if scheme.lower() == "bearer":
                sent = _digest(key)
            case _:
                raise _no_key("The request has no bearer key.")
        # Digests have one length, and all are compared, so the time tells nothing of any key.
        found = [one for known, one in self._holders.items() if hmac.compare_digest(known, sent)]
        if not found:
            raise _no_key("The request's key is not one of this Tentbox's.")
        return found[0]


def caller_of(headers: Headers, holder: KeyHolder | None) -> Caller | None:
    """A header that is empty or doubled is refused: it must never mean the operator."""
    ids, listed = headers.getlist("tent-caller"), ",".join(headers.getlist("tent-roles"))
    if len(ids) > 1:
        raise TentError(Code.BAD_INPUT, "The request has Tent-Caller twice.", "Send it once.")
    roles = tuple(_decoded(role) for role in listed.split(",") if role.strip(" \t"))
    named = check_caller(Caller(_decoded(ids[0]), roles)) if ids else None
    if holder:
        if (named and named.id != holder.id) or not set(roles) <= set(holder.roles):
            raise TentError(
                Code.FORBIDDEN,
                "This key acts only as its owner, with the roles that it has.",
                "Leave the caller out, or use a key without an owner.",
            )
        return holder
    if roles and not named:
        raise TentError(Code.BAD_INPUT, "Tent-Roles are a caller's.", "Send Tent-Caller too.")
    if named and named.id == OPERATOR.id:
        message = f"No caller may have the id {OPERATOR.id}."
        raise TentError(Code.FORBIDDEN, message, "Leave the caller out to act as the operator.")
    return named


def _decoded(name: str) -> str:
    try:
        return unquote_to_bytes(name.strip(" \t").encode("latin-1")).decode()
    except UnicodeError:
        message = f"{name!r:.80} in Tent-Caller or Tent-Roles is not UTF-8."
        raise TentError(Code.BAD_INPUT, message, "Percent-encode each name's UTF-8.") from None


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()


def _no_key(message: str) -> TentError:
    fix = "Send `Authorization: Bearer KEY`, with a key from [api.keys] in its tentbox.toml."
    return TentError(Code.NO_KEY, message, fix)
