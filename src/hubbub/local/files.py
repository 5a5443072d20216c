"""Reading files as people save them, and writing files that are never seen half done."""

from __future__ import annotations

import codecs
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# UTF-32's little-endian mark begins with UTF-16's, so it goes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)


def decode_text(data: bytes) -> str:
    """Decode by the byte-order mark, else as UTF-8. Raises UnicodeDecodeError."""
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), "utf-8")
    return data.decode(encoding, "surrogatepass")


def decode_settings(data: bytes) -> str:
    """Decode a file of settings, in which neither line ends nor a comment's code page matter."""
    try:
        text = decode_text(data)
    except UnicodeDecodeError:
        text = data.decode("cp1252", "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def open_private(path: str, flags: int) -> int:
    """An `opener` for `open`: a file that it creates is this user's alone."""
    return os.open(path, flags, 0o600)


def write_atomically(
    path: str, data: bytes, mode: int = 0o600, finish: Callable[[str], None] | None = None
) -> None:
    """Replace `path` so that a reader, or a crash, finds all of the old or all of the new.

    `finish` is given the path of the written draft, just before that takes the place of `path`.
    """
    # Always a new file, since root may be writing in a folder where others can plant a link.
    draft = f"{path}.{os.urandom(4).hex()}.tmp"
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if finish:
            finish(draft)
        os.replace(draft, path)
    finally:
        remove_if_present(draft)


def remove_if_present(path: str) -> None:
    if os.path.lexists(path):
        os.unlink(path)
