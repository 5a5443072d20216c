"""Saying where a file that should be text is not."""

from __future__ import annotations


def not_text(error: UnicodeDecodeError) -> str:
    """Say which line could not be decoded, and what to do."""
    before = error.object[: error.start].decode(error.encoding, "replace")
    return _not_text_after(before.replace("\r\n", "\n").replace("\r", "\n"))


def stray_byte(text: str) -> str | None:
    """Say the same of the first U+FFFD in settings, from which the caller has cut the comments."""
    before, stray, _ = text.partition("\ufffd")
    return _not_text_after(before) if stray else None


def _not_text_after(before: str) -> str:
    line = before.count("\n") + 1
    return f"line {line} has a character that is not UTF-8. Type it again, and save as UTF-8"
