"""Signed tokens that expire: JWTs, each for one audience."""

import math
import re
import time
from typing import Any

import jwt

# A browser drops a cookie of over 4,096 bytes without a word.
LONGEST_TOKEN = 3800

# Its signature fills its 64 characters to the last bit, so no other spelling of it is valid.
_ALGORITHM = "HS384"
_TOKEN = re.compile(r"[\w-]+\.[\w-]+\.[\w-]{64}", re.ASCII)


class BadTokenError(Exception):
    """It is damaged, or has another key or audience."""


class ExpiredTokenError(BadTokenError):
    pass


def sign(key: bytes, audience: str, seconds: float, **claims: object) -> str:
    ours = {"aud": audience, "exp": math.ceil(time.time() + seconds)}
    return jwt.encode(claims | ours, key, _ALGORITHM)


def claims_of(token: str, key: bytes, audience: str) -> dict[str, Any]:
    if len(token) > LONGEST_TOKEN or not _TOKEN.fullmatch(token):
        raise BadTokenError
    try:
        return jwt.decode(token, key, [_ALGORITHM], audience=audience)
    except jwt.ExpiredSignatureError:
        raise ExpiredTokenError from None
    # Its header, however deeply nested, is parsed before its signature is checked.
    except (jwt.InvalidTokenError, RecursionError):
        raise BadTokenError from None
