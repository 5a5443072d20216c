"""Finding the lines of an outbox, in whatever encodings its writers used, and reading one."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from hubbub.local.files import encoding_of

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
    encoding, start = "utf-8", 0
    while start < len(data):
        # Line by line, since a shell appends UTF-8 to a file that PowerShell began in UTF-16.
        # Only a mark or the start of JSON shows an encoding, so other lines keep the last one.
        found, mark = encoding_of(head := data[start : start + 4])
        if mark or head.decode(found, "replace").startswith(("{", " ", "\r", "\n")):
            encoding, start = found, start + len(mark)
        unit = len(" ".encode(encoding))
        line_end = re.compile(b"|".join(re.escape(end.encode(encoding)) for end in "\r\n"))
        end = line_end.search(data, start)
        while end and (end.start() - start) % unit:
            end = line_end.search(data, end.start() + 1)
        line = Line(start, data[start : end.start() if end else None], encoding, end is not None)
        if line.text:
            yield line
        start = end.end() if end else len(data)


def letter(line: Line) -> Letter:
    """Raise ValueError, with the reason, for a line that can never be sent."""
    try:
        fields = json.loads(line.data.decode(line.encoding).strip())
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
