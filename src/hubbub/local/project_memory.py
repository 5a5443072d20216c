"""What the home remembers of projects: git's last answer, and the ids that each has had.

An answer holds while the files behind it are unchanged, which takes a few `stat` calls to tell.
"""

from __future__ import annotations

import binascii
import os
import time

from hubbub.protocol import plain_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypedDict

    from hubbub.local.home import Home

    class Checkout(TypedDict):
        """One work tree. `earlier_ids` are those that release 0.1 gave it."""

        top: str
        outer: str | None
        common: str
        ids: list[str]
        earlier_ids: list[str]
        name: str
        branch: str | None
        ignores_case: bool
        is_submodule: bool
        stamps: dict[str, str]
        until: float | None

    class History(TypedDict):
        """One repository with all its work trees, or one plain folder."""

        path: str
        birth: str
        # It names this one clone, wherever it is moved.
        token: str
        # Added to the id of its path, if that belongs to a repository that was here before.
        suffix: str
        team: str
        first_ids: list[str]
        ids: list[str]
        # The ids that it no longer has, and since when.
        former: dict[str, float]

else:
    Checkout = History = dict

RECORD_BYTES = 1 << 20
# Raised whenever a record changes its shape.
FORM = 1


def stamp(path: str) -> str:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ""
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns}"


def birth_of(common: str) -> str:
    """Return what tells a repository from another at the same path, and goes with it in a move."""
    # git writes this file once, at `init` or `clone`. An inode's number is soon used again.
    try:
        return str(os.stat(os.path.join(common, "description")).st_mtime_ns)
    except OSError:
        return "inode" + stamp(common).partition(" ")[0]


class Memory:
    """It never makes the home, and works without one. `keep` stores what it has learnt."""

    def __init__(self, home: Home) -> None:
        self._home, self._folder = home.path, home.file("projects")
        self._learnt: dict[str, object] = {}

    def checkout(self, top: str, outer: str | None) -> Checkout:
        name = _file_name("tree", top)
        known: Checkout | None = self._read(name)
        if known and (known["top"], known["outer"]) != (top, outer):
            known = None
        if known and _holds(known):
            return known
        from hubbub.local import git

        if not known:
            self._forget_removed_trees()
        found = git.describe(top, outer)
        if known and found["until"] and found["earlier_ids"] == known["earlier_ids"]:
            # Only git can resolve the remote, and that is still written as it was.
            found["ids"], found["name"] = known["ids"], known["name"]
        self._learnt[name] = found
        return found

    def history(self, path: str, birth: str) -> History:
        """Return the history of what lies at `path`. A plain folder has no `birth`."""
        known: History | None = self._read(_file_name("past", path, birth))
        if known and known["path"] == path:
            return known
        names = [name for name in self._names() if name.startswith("past")] if birth else []
        others: list[History] = [each for each in map(self._read, names) if each]
        for other in others:
            was_plain_folder = (other["path"], other["birth"]) == (path, "")
            has_moved = birth.isdigit() and other["birth"] == birth and not _is_there(other)
            if was_plain_folder or has_moved:
                self._learnt[_file_name("past", other["path"], other["birth"])] = None
                if not was_plain_folder and os.path.lexists(os.path.join(other["path"], ".git")):
                    # The id of its old path has passed to another repository.
                    other["ids"] = [each for each in other["ids"] if not each.startswith("path:")]
                other["path"], other["birth"] = path, birth
                self.note(other)
                return other
        is_taken = any(f"path:{path}" in other["former"] for other in others)
        return {
            "path": path,
            "birth": birth,
            "token": f"checkout:{path}@{birth}",
            "suffix": f"@{birth}" if is_taken else "",
            "team": "",
            "first_ids": [],
            "ids": [],
            "former": {},
        }

    def tops(self) -> list[str]:
        names = (name for name in self._names() if name.startswith("tree"))
        return [known["top"] for known in map(self._read, names) if known]

    def note(self, history: History) -> None:
        self._learnt[_file_name("past", history["path"], history["birth"])] = history

    def keep(self) -> None:
        if not self._learnt:
            return
        from hubbub.local.files import remove_if_present, write_atomically
        from hubbub.local.platform import disk

        try:
            # What root wrote in a user's home, the user could not replace.
            if hasattr(os, "geteuid") and os.stat(self._home).st_uid != os.geteuid():
                return
            if not os.path.isdir(self._folder):
                # Such a folder is about to be refused as a home, and is left as it was.
                if disk.is_shared(self._home):
                    return
                os.mkdir(self._folder, 0o700)
            for name, record in reversed(self._learnt.items()):
                path = os.path.join(self._folder, name)
                if record is None:
                    remove_if_present(path)
                else:
                    write_atomically(path, plain_json.dumps([FORM, record]).encode())
        except OSError:
            return  # As in a sandbox. The next command asks again.
        self._learnt.clear()

    def _forget_removed_trees(self) -> None:
        for name in self._names():
            known = self._read(name) if name.startswith("tree") else None
            if known and not os.path.isdir(known["top"]):
                self._learnt[name] = None

    def _names(self) -> list[str]:
        try:
            return sorted(name for name in os.listdir(self._folder) if name.endswith(".json"))
        except OSError:
            return []

    def _read(self, name: str) -> Any:
        try:
            with open(os.path.join(self._folder, name), "rb") as file:
                form, record = plain_json.loads(file.read(RECORD_BYTES))
        except (OSError, ValueError, TypeError, RecursionError):
            return None
        return record if form == FORM else None


def _holds(known: Checkout) -> bool:
    if known["until"] is not None and known["until"] < time.time():
        return False
    return all(stamp(path) == then for path, then in known["stamps"].items())


def _is_there(history: History) -> bool:
    places = (os.path.join(history["path"], ".git"), history["path"])
    return history["birth"] in map(birth_of, places)


def _file_name(kind: str, path: str, birth: str = "") -> str:
    return f"{kind}-{binascii.crc32(os.fsencode(path)):08x}{birth}.json"
