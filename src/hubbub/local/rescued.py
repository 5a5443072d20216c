"""What a hub leaves when its store is taken from it: a copy of the mail, and the last id it gave.

They go in the home. If the home went too they go beside it, as `.hubbub.rescued-DATE-TIME.db`.
"""

import contextlib
import glob
import os
import time

from hubbub.local.files import remove_if_present, write_atomically
from hubbub.local.home import Home
from hubbub.local.platform import disk


def new_copy(home: Home, *, beside: bool) -> str:
    name = f"rescued-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.db"
    return _path(home, name, beside)


def copies(home: Home) -> list[str]:
    return _found(home, "rescued-*.db")


def note_last_id(home: Home, number: int, *, beside: bool) -> None:
    write_atomically(_path(home, "last-id", beside), str(number).encode())


def last_id(home: Home) -> int:
    """Return the highest message number that a lost store is known to have had, or 0."""
    numbers = [0]
    for path in _found(home, "last-id"):
        with contextlib.suppress(OSError, ValueError), open(path, "rb") as file:
            numbers.append(int(file.read(18)))
    return max(numbers)


def forget_last_id(home: Home) -> None:
    for path in _found(home, "last-id"):
        remove_if_present(path)


def _path(home: Home, name: str, beside: bool) -> str:
    return f"{home.path}.{name}" if beside else home.file(name)


def _found(home: Home, pattern: str) -> list[str]:
    prefixes = (glob.escape(_path(home, "", beside)) for beside in (False, True))
    paths = sorted(path for prefix in prefixes for path in glob.glob(prefix + pattern))
    # Others may be able to write beside the home.
    return [path for path in paths if not disk.other_owner(path)]
