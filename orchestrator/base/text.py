"""Text from outside: files as people save them, and output that is about to meet a terminal."""

import codecs
import re
from collections.abc import Mapping, Sequence
from typing import Any

SURROGATE = re.compile("[\ud800-\udfff]")
"""Half of a pair, which JSON and Python can hold and UTF-8 cannot."""

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),  # before UTF-16, whose mark it starts with
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
# Controls but for tab and line feed, the marks that reorder text, and halves of surrogate pairs.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def decode(data: bytes) -> str:
    """UTF-8, or what a byte order mark says. Raises ValueError with the cause in plain words."""
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), "utf-8-sig")
    if encoding == "utf-8-sig" and b"\0" in data[:2]:
        raise ValueError("it looks like UTF-16 with no byte order mark")
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        name = encoding.removesuffix("-sig").upper()
        raise ValueError(f"line {line} is not valid {name}") from None


def printable(text: str) -> str:
    """`text` without colours, and with all that could steer a terminal spelled out."""
    plain = _COLOURS.sub("", text).replace("\r\n", "\n")
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", plain)


def clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def tamed(claim: str, limit: int) -> str:
    """A stranger's text of any length, made printable and clipped."""
    return clipped(printable(claim[: 2 * limit]), limit)


def is_one_line(text: str) -> bool:
    """Unlike `isprintable`, this takes the joiners in an emoji."""
    return printable(text) == text and "\n" not in text


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def misfits(errors: Sequence[Mapping[str, Any]]) -> str:
    """The first of pydantic's errors, each with its place and without its value."""
    return "; ".join(f"{'.'.join(map(str, e['loc'])):.80}: {e['msg']}" for e in errors[:5])


def event_headline(type: str, workspace: str | None, state: str, data: Mapping[str, Any]) -> str:
    """One line for people, as in "shop: room 3f2a9c01b7de gone (T0037)"."""
    words = [f"{workspace or '(warm)'}:", type, state]
    if type == "box":
        words[1] = "room" if data["kind"] == "room" else f"{data['kind']} box"
        words[1] = f"live {words[1]}" if data.get("side") == "live" else words[1]
        words.insert(2, data.get("container", "")[:12])
    if "error" in data:
        words.append(f"({data['error']['code']})")
    return " ".join(filter(None, words))
