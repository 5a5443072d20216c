"""Finding and reading the files to send."""

import os
import stat
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from hubbub.client.transfer import bounds
from hubbub.client.transfer.slurp import Packer
from hubbub.protocol.errors import HubbubError

Path: TypeAlias = str | os.PathLike[str]


class Sources:
    """A file travels under its own name, and a folder's files under the folder's."""

    def __init__(self, paths: Path | Iterable[Path]) -> None:
        given = list(paths) if isinstance(paths, Iterable) and type(paths) is not str else [paths]
        if not all(isinstance(each, str | os.PathLike) for each in given):
            raise HubbubError("INVALID_MSG", "`paths` is a path, or a list of paths.")
        self._given = [os.fspath(each) for each in given]
        self._found: dict[str, str] = {}
        self._size = 0
        self.skipped: list[str] = []

    def pack(self, packer: Packer) -> Iterator[None]:
        """Check every file and then add them all, pausing often."""
        path = ""
        try:
            for path in self._given:
                name = os.path.basename(os.path.abspath(path))
                yield from self._visit(path, name, os.stat(path))
            if not self._found:
                raise HubbubError(
                    "INVALID_MSG", "There is no plain file to send. Name a file, or its folder."
                )
            # Counted afresh, because a file may have grown.
            self._size = 0
            for name, path in self._found.items():
                yield from packer.add(name, self._slices(path))
        except (OSError, ValueError) as error:
            path = getattr(error, "filename", None) or path
            raise _unreadable(path, getattr(error, "strerror", None) or str(error)) from error

    def _visit(self, path: str, name: str, found: os.stat_result) -> Iterator[None]:
        if problem := bounds.path_problem(name):
            raise _unreadable(path, problem)
        children = sorted(os.listdir(path)) if stat.S_ISDIR(found.st_mode) else []
        for child in children:
            inner = os.path.join(path, child)
            # Links are not followed here: one could lead to anything, such as a private key.
            yield from self._visit(inner, f"{name}/{child}", os.lstat(inner))
        if stat.S_ISREG(found.st_mode):
            if not os.path.samefile(self._found.setdefault(name, path), path):
                raise _unreadable(path, f"{self._found[name]} would arrive under the same name")
            self._count(path, found.st_size)
        elif not children:
            self.skipped.append(name)
        if len(self._found) > bounds.FILES or len(self.skipped) > bounds.FILES:
            raise bounds.too_large("There are too many files.")
        yield

    def _slices(self, path: str) -> Iterator[bytes]:
        with open(path, "rb") as file:
            while data := file.read(bounds.SLICE_BYTES):
                self._count(path, len(data))
                yield data
                if len(data) < bounds.SLICE_BYTES:
                    return

    def _count(self, path: str, size: int) -> None:
        self._size += size
        if self._size > bounds.FILE_BYTES:
            raise bounds.too_large(f"{path} takes the files past their limit.")


def _unreadable(path: str, reason: str) -> HubbubError:
    return HubbubError(
        "FILE_ERROR",
        f"Cannot send {path}: {reason}. Fix that or leave it out. Nothing was offered.",
        {"path": path},
    )
