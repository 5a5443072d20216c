"""SLURP v4, the archive that agentchat sends. It touches no file, and works a slice at a time."""

import binascii
import hashlib
import re
import struct
from base64 import b64decode, b64encode
from collections.abc import Iterator
from typing import NamedTuple

from hubbub.client.transfer.bounds import FILES, PATH_BYTES, SLICE_BYTES, failed, path_problem

FIRST_LINE = b"# --- SLURP v4 ---\n"
LINE_LENGTH = 76
_BINARY = " [binary]"
# JSON would spell each of these in six characters.
_CONTROLS = bytes(set(range(32)) - set(b"\t\n\r"))
_OPENING = re.compile(rb"\n=== (?!END )([^\n]{1,%d}) ===(?=\n)" % (2 * PATH_BYTES))


class Listed(NamedTuple):
    path: str
    size: int
    sha256: str
    binary: bool


class Entry(NamedTuple):
    """A file of an archive, and where its encoded content lies."""

    path: str
    binary: bool
    start: int
    end: int


class Packer:
    def __init__(self) -> None:
        self.listed: list[Listed] = []
        self.body: list[bytes] = []

    def add(self, path: str, slices: Iterator[bytes]) -> Iterator[None]:
        """Add a file, pausing after each slice. All slices but the last have SLICE_BYTES."""
        first = next(slices, b"")
        # A line that starts so would be read as an end marker.
        label = f"./{path}" if path.startswith("END ") else path
        digest, size = hashlib.sha256(first), len(first)
        binary = size == SLICE_BYTES or not _survives_as_text(label, first)
        self.body.append(f"\n=== {label}{_BINARY if binary else ''} ===\n".encode())
        self.body.append(_wrapped(first) if binary else first)
        yield
        for data in slices:
            digest.update(data)
            size += len(data)
            self.body.append(_wrapped(data))
            yield
        self.body.append(f"=== END {label} ===\n".encode())
        self.listed.append(Listed(label, size, digest.hexdigest(), binary))

    def header(self, name: str, created: str, description: str = "") -> bytes:
        # Padding every row to one very long path could double the archive.
        width = min(max((len(each.path) for each in self.listed), default=0), 60)
        lines = [
            "#",
            f"# name: {name}",
            *([f"# description: {description}"] if description else []),
            f"# files: {len(self.listed)}",
            f"# total: {_header_size(sum(each.size for each in self.listed))}",
            f"# created: {created}",
            "#",
            "# MANIFEST:",
            *(
                f"#   {path:{width}}  {_header_size(size):>10}  sha256:{sha256[:16]}"
                + ("  [binary]" if binary else "")
                for path, size, sha256, binary in self.listed
            ),
            "#\n",
        ]
        return FIRST_LINE + "\n".join(lines).encode()


def _header_size(size: int) -> str:
    if size < 1024:
        return f"{size} B"
    return f"{size / 1024:.1f} KB" if size < 1024**2 else f"{size / 1024**2:.1f} MB"


def entries(archive: bytes | bytearray) -> Iterator[Entry]:
    """Yield the files of an archive. Raises TRANSFER_FAILED at the first thing that is wrong."""
    position = count = 0
    while opening := _OPENING.search(archive, position):
        label = opening[1].decode(errors="surrogateescape")
        binary = label.endswith(_BINARY)
        label = label.removesuffix(_BINARY)
        path = label.removeprefix("./")
        if problem := path_problem(path):
            raise failed(f"The archive's path {path!r:.200} is refused: {problem}.")
        if (count := count + 1) > FILES:
            raise failed(f"The archive has more than {FILES:,} files.")
        marker = f"\n=== END {label} ===".encode()
        end = archive.find(marker + b"\n", opening.end())
        if end < 0 and archive.endswith(marker):
            end = len(archive) - len(marker)
        if end < 0:
            raise failed(f"The archive ends in the middle of {path!r}.")
        yield Entry(path, binary, opening.end() + 1, end)
        position = end + len(marker)
    if not count:
        raise failed("The archive holds no files, or is not SLURP v4.")


def content(archive: bytes | bytearray, entry: Entry) -> Iterator[bytes]:
    """Yield a file's bytes in slices."""
    starts = range(entry.start, entry.end, SLICE_BYTES)
    slices = (bytes(archive[at : min(at + SLICE_BYTES, entry.end)]) for at in starts)
    if not entry.binary:
        yield from slices
        if not archive.endswith(b"\n", entry.start, entry.end):
            yield b"\n"
        return
    rest = b""
    try:
        for data in slices:
            letters = rest + data.replace(b"\n", b"")
            whole = len(letters) - len(letters) % 4
            rest = letters[whole:]
            yield b64decode(letters[:whole], validate=True)
        yield b64decode(rest, validate=True)
    except binascii.Error:
        raise failed(f"The content of {entry.path!r} is not valid base64.") from None


def _survives_as_text(label: str, data: bytes) -> bool:
    """A text entry drops one final LF and gets one back only if none is left."""
    if not data.endswith(b"\n") or data.endswith(b"\n\n") or label.endswith(_BINARY):
        return False
    if f"=== END {label} ===".encode() in data or data.translate(None, _CONTROLS) != data:
        return False
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def _wrapped(data: bytes) -> bytes:
    # base64.encodebytes loops over the lines in Python, and takes three times as long.
    letters = b64encode(data)
    whole, rest = divmod(len(letters), LINE_LENGTH)
    layout = struct.Struct(f"{LINE_LENGTH}s" * whole + (f"{rest}s" if rest else ""))
    return b"\n".join(layout.unpack(letters)) + b"\n"
