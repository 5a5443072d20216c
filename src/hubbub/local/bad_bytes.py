"""Saying where a file that should be UTF-8 is not.

This is apart from `files` for the sake of upgrades in place: a server of the last release has its
own `files` loaded already when it comes to import the new `toml_file`.
"""

from __future__ import annotations

import json

from hubbub.local.files import decode_settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def not_text(error: UnicodeDecodeError) -> str:
    """Say which line could not be decoded, and what to do."""
    before = error.object[: error.start].decode(error.encoding, "replace")
    line = _with_plain_line_ends(before).count("\n") + 1
    return f"line {line} has a character that is not UTF-8. Type it again, and save as UTF-8"


def stray_byte(path: str, data: bytes, without_comments: Callable[[str], str] = str) -> str | None:
    """Return a warning about the first character that was read as Windows-1252, if there is one."""
    read = decode_settings(data)
    marked = _with_plain_line_ends(data.decode(json.detect_encoding(data), "replace"))
    if read == marked:
        return None
    lines = zip(*(without_comments(each).split("\n") for each in (read, marked)), strict=False)
    for number, (line, as_marked) in enumerate(lines, 1):
        for character, mark in zip(line, as_marked, strict=False):
            if character != mark:
                return (
                    f"{path}: line {number} has a character that is not UTF-8. It is read as "
                    f"Windows-1252's {character!r}. Check it, and save the file as UTF-8."
                )
    return None


def _with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
