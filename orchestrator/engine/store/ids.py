"""A row's id: 96 random bits, and its position in the table under the store's key.

With the position, `after` can go on from a row that has been removed since. With the key, an id
tells nobody how many rows there are.
"""

import base64
import hashlib
import re
import secrets

_ID = re.compile("[a-z2-7]{32}")
_MAX_POSITION = 2**40


def new_id(key: bytes, position: int) -> str:
    chance = secrets.token_bytes(12)
    hidden = _masked(position.to_bytes(8), key, chance)
    return base64.b32encode(_masked(chance, key, hidden) + hidden).decode().lower()


def position_of(key: bytes, row_id: str) -> int | None:
    if not _ID.fullmatch(row_id):
        return None
    raw = base64.b32decode(row_id.upper())
    chance = _masked(raw[:12], key, raw[12:])
    position = int.from_bytes(_masked(raw[12:], key, chance))
    return position if position < _MAX_POSITION else None


def _masked(part: bytes, key: bytes, other: bytes) -> bytes:
    mask = hashlib.blake2b(other, key=key, digest_size=len(part)).digest()
    return (int.from_bytes(part) ^ int.from_bytes(mask)).to_bytes(len(part))
