"""A file as text. A model sees LF and no byte order mark, and the file keeps what it had."""

import codecs
from dataclasses import dataclass
from typing import Self

from orchestrator.base.errors import Code, TentError
from orchestrator.base.quantities import MB
from orchestrator.base.text import decode

MAX_TEXT_FILE = 5 * MB
MOST_COUNTED = 100

_BOM = "\ufeff"
_ENCODINGS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),  # before UTF-16, whose mark it starts with
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n")


@dataclass(frozen=True, slots=True)
class TextFile:
    path: str
    mark: bytes
    encoding: str
    saved: str
    """With its own line endings."""

    @classmethod
    def of(cls, path: str, content: bytes) -> Self:
        try:
            saved = decode(content)
            if "\0" in saved:
                raise ValueError("it holds a zero byte")
        except ValueError as error:
            message = f"{path!r} is not text: {error}."
            fix = "It can be renamed, removed or written anew, but not read or edited."
            raise TentError(Code.BAD_INPUT, message, fix) from None
        marks = (one for one in _ENCODINGS if content.startswith(one[0]))
        return cls(path, *next(marks, (b"", "utf-8")), saved)

    @property
    def text(self) -> str:
        return with_lf(self.saved)

    def replaced(self, old: str, new: str) -> tuple[bytes, int]:
        """The content with `new` for the one `old`, and the number of the line where that is."""
        text = self.text
        if self.mark and old.startswith(_BOM) and old != _BOM:
            old, new = old.removeprefix(_BOM), new.removeprefix(_BOM)
        old, new = with_lf(old), with_lf(new)
        found = _only_match(self.path, text, old)
        lines = self.saved.split("\n")

        def as_saved(offset: int) -> int:
            above = lines[: text.count("\n", 0, offset)]
            return offset + sum(line.endswith("\r") for line in above)

        line = text.count("\n", 0, found)
        # A last line has no ending, so it goes by the one before.
        if len(lines) > 1 and lines[min(line, len(lines) - 2)].endswith("\r"):
            new = new.replace("\n", "\r\n")
        saved = self.saved[: as_saved(found)] + new + self.saved[as_saved(found + len(old)) :]
        return self.mark + saved.encode(self.encoding), line + 1


def _only_match(path: str, text: str, old: str) -> int:
    offsets: list[int] = []
    offset = -1
    while len(offsets) <= MOST_COUNTED and (offset := text.find(old, offset + 1)) >= 0:
        offsets.append(offset)
    if len(offsets) == 1:
        return offsets[0]
    if offsets:
        count = f"more than {MOST_COUNTED}" if offset >= 0 else str(len(offsets))
        lines = dict.fromkeys(str(text.count("\n", 0, one) + 1) for one in offsets[:10])
        fix = f"Add the text around the one that you mean. They start in line {', '.join(lines)}."
    else:
        count, fix = "0", "Read the file, and copy `old` from it exactly."
        if (squeezed := "".join(old.split())) and squeezed in "".join(text.split()):
            fix = f"It is there with other white space. {fix}"
    message = f"`old` matches {count} times in {path!r}, not once, so nothing was changed."
    raise TentError(Code.NO_SINGLE_MATCH, message, fix)
