"""Finding the lines of an outbox, in whatever encodings its writers used, and reading one."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

# UTF-32's little-endian mark begins with UTF-16's, so it goes first.
_ENCODINGS = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be", "utf-8")
_MARKS = {"\ufeff".encode(name): name for name in _ENCODINGS}
_LINE_END = {
    name: re.compile(b"|".join(re.escape(end.encode(name)) for end in "\r\n"))
    for name in _ENCODINGS
}
# How a line that a shell appends to a UTF-16 file begins, before and after it is blanked.
_NARROW = re.compile(rb'[{ \r\n][" \r\n{]')
EXAMPLE = '{"to": "#general", "content": "Hello"}'


class Line(NamedTuple):
    offset: int
    data: bytes
    encoding: str
    is_ended: bool

    @property
    def text(self) -> str:
        return self.data.decode(self.encoding, "backslashreplace").strip()

    @property
    def blank(self) -> bytes:
        space = " ".encode(self.encoding)
        return space * (len(self.data) // len(space))


class Letter(NamedTuple):
    to: str
    content: str
    reply_to: str | None


class UnfinishedError(Exception):
    """The writer may be in the middle of this line."""


def lines(data: bytes) -> Iterator[Line]:
    """Yield the lines that are not blank."""
    encoding: str = json.detect_encoding(data[:4])
    start = 0
    while start < len(data):
        if mark := next((mark for mark in _MARKS if data.startswith(mark, start)), None):
            encoding, start = _MARKS[mark], start + len(mark)
        elif _NARROW.match(data, start):
            encoding = "utf-8"
        unit = len(" ".encode(encoding))
        end = _LINE_END[encoding].search(data, start)
        while end and (end.start() - start) % unit:
            end = _LINE_END[encoding].search(data, end.start() + 1)
        line = Line(start, data[start : end.start() if end else None], encoding, end is not None)
        if line.text:
            yield line
        start = end.end() if end else len(data)


def letter(line: Line) -> Letter:
    """Raise ValueError, with the reason, for a line that can never be sent."""
    try:
        fields = json.loads(line.data.decode(line.encoding).strip().lstrip("\ufeff"))
    except (ValueError, RecursionError) as error:
        if not line.is_ended:
            raise UnfinishedError from error
        if isinstance(error, UnicodeError):
            raise ValueError(f"It is not {line.encoding.upper()} text. Save it as UTF-8.") from None
        raise ValueError(f"It is not JSON ({error}). Write one line like {EXAMPLE}.") from None
    if not isinstance(fields, dict):
        raise ValueError(f"It is not a JSON object. Write it like {EXAMPLE}.")
    for name in ("to", "content"):
        if not (isinstance(fields.get(name), str) and fields[name]):
            raise ValueError(f"It has no text in `{name}`. Write it like {EXAMPLE}.")
    if not isinstance(fields.get("in_reply_to"), (str, type(None))):
        raise ValueError('Its `in_reply_to` is not a message id, such as "m7".')
    return Letter(fields["to"], fields["content"], fields.get("in_reply_to"))
