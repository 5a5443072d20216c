"""Reading ai-talk's inbox, and the cursor that keeps a cleared message from coming back."""

import os
from collections.abc import Callable
from itertools import chain
from typing import IO, Any

from hubbub.apps.bridge import inbox_file
from hubbub.local.files import open_private

# A message's number and timestamp. The number alone starts again when a hub is wiped.
Mark = tuple[int, str]

CURSOR = "inbox.cursor"
CURSOR_BYTES = 128


def read(
    folder: str,
    *,
    clear: bool,
    limit: int | None,
    show: Callable[[list[dict[str, Any]]], None],
    timeout: float = inbox_file.LOCK_SECONDS,
) -> None:
    """Call `show` with the oldest messages. With `clear`, remove them once it has returned."""
    path = os.path.join(folder, inbox_file.NAME)
    if not os.path.exists(path):
        show([])
        return
    try:
        with inbox_file.locked(path, timeout) as file:
            messages, broken = _oldest(file, limit)
            if clear:
                show(messages)
                _remove_what_was_read(folder, file, messages, broken)
    except OSError as error:
        raise inbox_file.unusable(path, error) from error
    if not clear:
        show(messages)


def _oldest(file: IO[bytes], limit: int | None) -> tuple[list[dict[str, Any]], list[bytes]]:
    messages: list[dict[str, Any]] = []
    broken = []
    while len(messages) != limit and (line := file.readline()):
        if (message := inbox_file.parse(line)) is not None:
            messages.append(message)
        elif line.strip():
            broken.append(line)
    return messages, broken


def _remove_what_was_read(
    folder: str, file: IO[bytes], messages: list[dict[str, Any]], broken: list[bytes]
) -> None:
    if not file.tell():
        return
    for line in broken:
        text = line.decode(errors="backslashreplace").strip()
        inbox_file.set_aside(folder, text, "This line of the inbox is not a JSON object.")
    rest = file.read()
    # The newest of all, so that the cursor never moves back.
    newest_first = chain(map(inbox_file.parse, reversed(rest.splitlines())), reversed(messages))
    if last := next(filter(None, map(mark_of, newest_first)), None):
        note_cursor(folder, last)
    inbox_file.rewrite(file, rest)


def mark_of(message: dict[str, Any] | None) -> Mark | None:
    """Return None for a line that no listener wrote."""
    try:
        return (int(message["id"][1:]), str(message["timestamp"])) if message else None
    except (KeyError, TypeError, ValueError):
        return None


def cursor(folder: str) -> Mark | None:
    """Return the last message that reached the inbox. The caller holds the inbox's lock."""
    try:
        with open(os.path.join(folder, CURSOR), "rb") as file:
            return mark_of(inbox_file.parse(file.read(CURSOR_BYTES)))
    except FileNotFoundError:
        return None


def note_cursor(folder: str, mark: Mark) -> None:
    # One small write in place, which a kill cannot tear. After a power cut an old cursor can
    # repeat a message, but not lose one, so it is not worth a second sync for each.
    line = inbox_file.spell({"id": f"m{mark[0]}", "timestamp": mark[1]})
    descriptor = open_private(os.path.join(folder, CURSOR), os.O_WRONLY | os.O_CREAT)
    with open(descriptor, "wb") as file:
        file.write(line.ljust(CURSOR_BYTES))
