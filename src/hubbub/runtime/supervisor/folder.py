"""The files of one supervised agent. The held lock says whether it runs; no pid does."""

import contextlib
import json
import os
import time
from collections.abc import Iterator
from typing import Any

from hubbub.local.files import decode_settings, open_private, write_atomically
from hubbub.local.platform import disk
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.names import check_name

LOG_BYTES = 1 << 20
JSON_BYTES = 1 << 20


def now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def root() -> str:
    return os.path.abspath(os.path.expanduser(os.path.join("~", ".agentchat", "agents")))


def names() -> list[str]:
    try:
        return sorted(os.listdir(root()))
    except OSError:
        return []


class Folder:
    def __init__(self, name: str) -> None:
        name = check_name(name)
        # To the hub, names that differ in case are one agent.
        self.name = next((known for known in names() if known.lower() == name.lower()), name)
        self.path = os.path.join(root(), self.name)
        self.lock = self.file("supervisor.lock")
        self.pid = self.file("supervisor.pid")
        self.log = self.file("supervisor.log")
        self.stop = self.file("stop")
        self.heartbeat = self.file(".heartbeat")
        self.state = self.file("state.json")
        self.niki = self.file("niki-state.json")
        # Present until the hub has been told how a run ended, whoever dies in between.
        self.open_run = self.file(".open-run")

    def file(self, name: str) -> str:
        return os.path.join(self.path, name)

    def create(self) -> None:
        os.makedirs(self.path, mode=0o700, exist_ok=True)

    def is_held(self) -> bool:
        return disk.is_held_with_folder(self.lock)

    def write_state(self, state: dict[str, Any]) -> None:
        write_atomically(self.state, json.dumps(state, indent=2).encode() + b"\n")

    def append_log(self, line: str) -> None:
        with open(self.log, "ab", opener=open_private) as log:
            log.write(line.encode(errors="backslashreplace") + b"\n")
            if log.tell() > LOG_BYTES:
                os.replace(self.log, f"{self.log}.1")

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise HubbubError(
                "FILE_ERROR",
                f"Cannot use {error.filename or self.path}: {error.strerror}. Fix that, and retry.",
            ) from error


def touch(path: str) -> None:
    os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
    os.utime(path)


def read_object(path: str) -> dict[str, Any]:
    """Return the JSON object in a file, or an empty one if there is none."""
    try:
        with open(path, "rb") as file:
            found = json.loads(decode_settings(file.read(JSON_BYTES)))
    except (OSError, ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}
