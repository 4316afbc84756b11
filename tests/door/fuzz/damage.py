"""What is done to a message on its way: it is damaged, and it is split into packets."""

import itertools
import re
from random import Random

from orchestrator.door.ticker import TICK_SECONDS

_SCRAPS = (
    *(bytes([byte]) for byte in b'\r\n\0\t\x0b\x0c\x7f\x85\xa0 :;,="%#-+0'),
    *(b"", b"\r\n", b"\r\n\r\n", b"\n\n", b"\r\n ", b"0x", b"f" * 17, b"9" * 20, b"a" * 9000),
)
_LINES = (
    *(b"Content-Length: " + one for one in (b"0", b"5", b"5, 5", b"+5", b"", b"200000000")),
    *(b"Transfer-Encoding: " + one for one in (b"chunked", b"gzip, chunked", b"identity", b"")),
    *(b"Connection: " + one for one in (b"close", b"upgrade", b"host, cookie, transfer-encoding")),
    *(b"Transfer-Encoding : chunked", b"Upgrade: websocket", b"Host: other.test", b"Expect: x"),
    *(b" folded", b"0", b"", b"Long: " + b"a" * 66_000, b"Cookie: " + b"a;" * 2100),
)
_WORDS = (
    (b"HTTP/1.1", b"HTTP/1.0", b"HTTP/2.0", b"HTTP/0.9", b"RTSP/1.0", b"http/1.1"),
    (b"GET ", b"HEAD ", b"POST ", b"CONNECT ", b"OPTIONS * ", b"PRI "),
    (b" 200", b" 101", b" 103", b" 204", b" 304", b" 099", b" 2000"),
)
_JOINTS = re.compile(rb"[\r\n:;= ]")
# The door waits in one way up to a tick or two, and in another after that.
_PAUSES = (0, 0, 0.001, 0.001, 0.001, TICK_SECONDS, 2 * TICK_SECONDS, 6 * TICK_SECONDS)

Packets = list[tuple[float, bytes]]
"""Each with the pause before it."""


def damaged(dice: Random, data: bytes) -> bytes:
    for _ in range(dice.choice([1, 1, 1, 2, 4])):
        data = dice.choice([_scrap, _scrap, _byte, _line, _line, _word, _moved_word])(dice, data)
    return data


def packets(dice: Random, data: bytes) -> Packets:
    if len(data) < 400 and dice.random() < 0.02:
        return [(0.001, bytes([byte])) for byte in data]
    cuts = {place(dice, data) for _ in range(dice.choice([0, 0, 1, 2, 4, 10]))}
    edges = itertools.pairwise(sorted({0, len(data), *cuts}))
    return [(dice.choice(_PAUSES), data[start:stop]) for start, stop in edges]


def place(dice: Random, data: bytes) -> int:
    """Mostly beside punctuation, where parsers change state."""
    size, near = len(data), dice.randint(0, min(len(data), 400))
    at = dice.choice([dice.randint(0, size), near, near // 16, size - near // 8])
    joint = _JOINTS.search(data, at)
    return dice.choice(joint.span()) if joint and dice.random() < 0.7 else at


def _scrap(dice, data):
    at = place(dice, data)
    return data[:at] + dice.choice(_SCRAPS) + data[at + dice.choice([0, 0, 1, 2]) :]


def _byte(dice, data):
    at = place(dice, data)
    return data[:at] + dice.randbytes(1) + data[at + 1 :]


def _line(dice, data):
    lines = data.split(b"\r\n")
    at = dice.randrange(dice.choice([len(lines), min(len(lines), 8)]))
    line, other = lines[at], dice.choice([dice.choice(_LINES), dice.choice(lines)])
    lines[at : at + 1] = dice.choice([[], [line, line], [line, other], [line, other]])
    return b"\r\n".join(lines)


def _word(dice, data):
    words = dice.choice(_WORDS)
    return re.sub(b"|".join(map(re.escape, words)), dice.choice(words), data, count=1)


def _moved_word(dice, data):
    """The first line's last word ends a line further down."""
    first, ending, rest = data.partition(b"\r\n")
    start, space, word = first.rpartition(b" ")
    between = dice.choice([b"A:b", b"Tent-Caller:eve\r\nA:b", b"Content-Length:5\r\nA:b"])
    return start + ending + between + space + word + ending + rest
