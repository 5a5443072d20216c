"""The hub's log: bounded in size, and free of whatever an exception or a library might quote."""

import contextlib
import logging
import os
import re
import sys
import traceback

from hubbub.local.files import open_private

FILE_BYTES = 1024 * 1024
RECORD_BYTES = 16 * 1024
CAUSES = 5

log = logging.getLogger(__name__)


def start(path: str) -> None:
    handlers: list[logging.Handler] = [RotatingFile(path)]
    if not _is_standard_error(path):
        handlers.append(logging.StreamHandler())
    for handler in handlers:
        handler.setFormatter(Discreet())
    # Or a record that cannot be written is printed raw, with its exception.
    logging.raiseExceptions = False
    logging.basicConfig(level=logging.INFO, handlers=handlers)
    sys.excepthook = lambda _, error, __: log.critical("the hub failed", exc_info=error)
    sys.unraisablehook = lambda lost: log.error("an error was ignored", exc_info=lost.exc_value)


def unquoted(error: Exception) -> str:
    """Return what SQLite said, up to the first thing that it quotes."""
    return re.split("['\"]", str(error), maxsplit=1)[0].strip()


class Discreet(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        if record.name.partition(".")[0] == "hubbub":
            text = record.getMessage()
        else:
            # asyncio, for one, goes on to quote the arguments of a callback.
            opening = re.split(r"[^A-Za-z ]", str(record.msg), maxsplit=1)[0]
            text = f"{record.name}: {opening.strip()}"
        error = record.exc_info[1] if record.exc_info else None
        return f"{self.formatTime(record)} {record.levelname} {text}{_trace(error)}"


def _trace(error: BaseException | None) -> str:
    """Return where an error and its causes arose, and their types. Their words may be a user's."""
    text = ""
    for place in range(CAUSES):
        if error is None:
            break
        if place:
            text += "\nCaused by:"
        text += "\nTraceback (most recent call last):\n"
        text += "".join(traceback.format_tb(error.__traceback__)) + type(error).__name__
        if isinstance(error, OSError) and isinstance(error.errno, int):
            text += f": {os.strerror(error.errno)}"
        error = error.__cause__ or error.__context__
    return text


class RotatingFile(logging.Handler):
    """Copies and truncates, since the file may be the standard error of the hub and its children.

    After a rename, as `RotatingFileHandler` does it, they would write on in the older file.
    """

    def __init__(self, path: str) -> None:
        super().__init__()
        self._path = path

    def emit(self, record: logging.LogRecord) -> None:
        line = self.format(record).encode(errors="backslashreplace")[:RECORD_BYTES] + b"\n"
        with contextlib.suppress(OSError), open(self._path, "a+b", opener=open_private) as file:
            if (size := file.seek(0, os.SEEK_END)) + len(line) > FILE_BYTES:
                file.seek(max(0, size - FILE_BYTES))
                # With no room for the copy, the bound still holds.
                with (
                    contextlib.suppress(OSError),
                    open(f"{self._path}.1", "wb", opener=open_private) as older,
                ):
                    older.write(file.read(FILE_BYTES))
                file.truncate(0)
            file.write(line)


def _is_standard_error(path: str) -> bool:
    try:
        return os.path.samestat(os.fstat(2), os.stat(path))
    except OSError:
        return False
