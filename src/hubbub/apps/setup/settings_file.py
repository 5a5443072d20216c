"""A file that belongs to the user: read whole, and replaced so that only its text changes."""

import os
import re
import stat
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager

from hubbub.apps.setup.json_syntax import Malformed
from hubbub.hosts.installing import MARK
from hubbub.local.files import encoding_of, remove_if_present, write_atomically
from hubbub.local.platform.disk import copy_owner
from hubbub.protocol.errors import HubbubError

MOST_BYTES = 64 * 1024 * 1024


class SettingsFile:
    """`original` is the text as found, and `text` as it should be. None means no file."""

    def __init__(self, path: str) -> None:
        self.path = path
        # A link into a repository of dotfiles stays a link: its target is what changes.
        self._target = os.path.realpath(path)
        self._found = self._read()
        data = self._found or b""
        self.encoding, self.mark = encoding_of(data)
        # Bytes of another code page, in a comment perhaps, come back out as they went in.
        self._errors = "surrogateescape" if self.encoding == "utf-8" else "surrogatepass"
        try:
            text = data[len(self.mark) :].decode(self.encoding, self._errors)
        except UnicodeDecodeError:
            raise self.refusal(f"it is not whole {self.encoding.upper()} text") from None
        if self.encoding != "utf-8" and not self.mark:
            raise self.refusal("it looks like UTF-16 with no byte-order mark", "Save it as UTF-8")
        self.original = None if self._found is None else text
        self.text = self.original

    @property
    def is_changed(self) -> bool:
        return self.text != self.original

    @property
    def is_users(self) -> bool:
        """Whether the person has written, or taken over, a file that set-up would write whole."""
        return self.original is not None and MARK not in self.original

    def replace_ours(self, text: str | None) -> None:
        if not self.is_users:
            self.text = text

    @contextmanager
    def placing_faults(self) -> Iterator[None]:
        """Turn Malformed into a failure that names this file, the line and the column."""
        try:
            yield
        except Malformed as fault:
            text = self.original or ""
            lines = re.split(r"\r\n|\n|\r", text[: fault.offset])
            line, column = len(lines), len(lines[-1]) + 1
            problem = fault.problem + _culprit(text[fault.offset :][:3])
            error = self.refusal(f"at line {line}, column {column}, {problem}")
            error.details.update(line=line, column=column)
            raise error from None

    def check_writable(self) -> None:
        """Refuse by the mode too, since root could write what its owner has marked read-only."""
        folder = os.path.dirname(self._target)
        while not os.path.lexists(folder):
            folder = os.path.dirname(folder)
        if not os.path.isdir(folder):
            raise self.refusal(f"{folder} is not a folder")
        for path in [folder] if self._found is None else [self._target, folder]:
            if not (os.stat(path).st_mode & 0o222 and os.access(path, os.W_OK)):
                what = "it" if path == self._target else f"the folder {path}"
                raise self.refusal(f"{what} is read-only", "Make it writable")

    def save(self) -> None:
        if self._read() != self._found:
            raise self.refusal("another program has just changed it", "Let that program finish")
        text = self.text
        self._write(None if text is None else self.mark + text.encode(self.encoding, self._errors))

    def revert(self) -> None:
        self._write(self._found)

    def refusal(self, problem: str, remedy: str = "Fix that") -> HubbubError:
        return HubbubError(
            "SETUP_FAILED",
            f"Cannot use {self.path}: {problem}. {remedy}, then run `hubbub setup` again.",
            {"file": self.path},
        )

    def _read(self) -> bytes | None:
        try:
            if not stat.S_ISREG(os.stat(self._target).st_mode):
                raise self.refusal("it is not a file")
            with open(self._target, "rb") as file:
                if os.fstat(file.fileno()).st_size > MOST_BYTES:
                    raise self.refusal(f"it is larger than {MOST_BYTES >> 20} MiB")
                return file.read()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise self.refusal(f"it cannot be read ({error.strerror})") from error

    def _write(self, data: bytes | None) -> None:
        try:
            if data is None:
                remove_if_present(self._target)
            else:
                os.makedirs(os.path.dirname(self._target), exist_ok=True)
                write_atomically(self._target, data, finish=self._keep_owner_and_mode)
        except OSError as error:
            raise self.refusal(f"it cannot be written ({error.strerror})") from error

    def _keep_owner_and_mode(self, draft: str) -> None:
        if os.path.exists(self._target):
            copy_owner(self._target, draft)
            os.chmod(draft, stat.S_IMODE(os.stat(self._target).st_mode))


def _culprit(found: str) -> str:
    """Name what pasting leaves behind and an editor may not show."""
    if found == "```":
        return " (found a Markdown code fence)"
    if found.startswith("\r") and not found.startswith("\r\n"):
        return " (found a line that ends in CR alone)"
    if not found[:1].isascii():
        return f" (found U+{ord(found[0]):04X} {unicodedata.name(found[0], 'of no name')})"
    return ""
