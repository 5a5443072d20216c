"""The secrets that filers have yet to reveal, each in a file named by its commitment."""

import contextlib
import os
import re

from hubbub.local import files
from hubbub.local.home import Home
from hubbub.local.platform import disk
from hubbub.protocol import signing

FOLDER = "nonces"


def make(home: Home) -> str:
    """Put a new nonce safely on disk, and return its commitment."""
    nonce = os.urandom(32).hex()
    commitment, folder = signing.digest(nonce), home.file(FOLDER)
    home.create()
    try:
        os.makedirs(folder, mode=0o700, exist_ok=True)
        files.write_atomically(os.path.join(folder, commitment), nonce.encode())
        disk.sync_folder(folder)
        disk.sync_folder(home.path)
    except OSError as error:
        raise home.unusable(error) from error
    return commitment


def find(home: Home, commitment: str) -> str | None:
    try:
        with open(_path(home, commitment), encoding="ascii", errors="replace") as file:
            nonce = file.read(200).strip()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise home.unusable(error) from error
    return nonce if signing.digest(nonce) == commitment else None


def forget(home: Home, commitment: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(_path(home, commitment))


def _path(home: Home, commitment: str) -> str:
    # It comes back from the hub, and must not be able to name another file.
    is_digest = re.fullmatch("[0-9a-f]{64}", commitment)
    return os.path.join(home.file(FOLDER), commitment if is_digest else "none")
