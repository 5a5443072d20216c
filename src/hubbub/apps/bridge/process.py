"""Starting, finding and stopping the bridge of a folder. A held lock is the truth, not a pid."""

import contextlib
import json
import os
import signal
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from hubbub.local import detached
from hubbub.local.files import remove_if_present
from hubbub.local.home import Home
from hubbub.local.platform import disk, processes
from hubbub.protocol import endpoints
from hubbub.protocol.errors import HubbubError

LOCK = "bridge.lock"
STATE = "bridge.json"
POLL_SECONDS = 0.01
STOP_SECONDS = 5
# Time for Python to start, on top of the time to connect.
START_SECONDS = 10


class Job(NamedTuple):
    """What a bridge is to do. `layout`, "listener" or "daemon", also names its pid file and log."""

    layout: str
    folder: str
    name: str
    url: str | None
    home: str
    timeout: float = 10
    channels: tuple[str, ...] = ()
    key_file: str | None = None

    @property
    def is_remote(self) -> bool:
        return self.url is not None and not endpoints.is_zeromq(self.url)

    def file(self, suffix: str) -> str:
        return os.path.join(self.folder, f"{self.layout}.{suffix}")


def start_listener(folder: str, identity: str, endpoint: str, timeout: float) -> tuple[int, bool]:
    """Return the pid of the registered listener, and whether this call started it."""
    if (running := status(folder)) and running["url"] != endpoint:
        stop(folder)
    job = Job("listener", os.path.abspath(folder), identity, endpoint, Home().path, timeout)
    state, is_new = start(job)
    return state["pid"], is_new


def start(job: Job) -> tuple[dict[str, Any], bool]:
    """Return the state of the folder's bridge once it is connected, and whether it is new."""
    deadline = time.monotonic() + job.timeout
    with _using(job.folder):
        os.makedirs(job.folder, mode=0o700, exist_ok=True)
        while True:
            state = status(job.folder)
            if state is None and (state := _spawn(job)):
                return state, True
            if state and state["connected"]:
                return state, False
            if state and time.monotonic() >= deadline:
                error = state["error"] or {"code": "CONNECTION_TIMEOUT", "message": ""}
                message = f"The {job.layout} (pid {state['pid']}) is still trying to connect."
                raise HubbubError(error["code"], f"{message} {error['message']}".strip())
            time.sleep(POLL_SECONDS)


def _spawn(job: Job) -> dict[str, Any] | None:
    """Return the state of a new bridge, or None if another got there first."""
    orders, seconds = json.dumps(job._asdict()), job.timeout + START_SECONDS
    child, line = detached.start("hubbub.apps.bridge", [orders], job.file("log"), seconds)
    see = f"See {job.file('log')}."
    report = detached.read_report(child, line, job.layout, "connect", see)
    state: dict[str, Any] | None = report["state"]
    return state


def status(folder: str) -> dict[str, Any] | None:
    """Return what the running bridge says of itself, or None."""
    lock = os.path.join(folder, LOCK)
    if not (os.path.exists(lock) or disk.is_held_with_folder(lock)):
        return None
    with _using(folder), gate(folder):
        deadline = time.monotonic() + STOP_SECONDS
        while disk.is_held_with_folder(lock):
            try:
                with open(os.path.join(folder, STATE), "rb") as file:
                    state: dict[str, Any] = json.load(file)
            except FileNotFoundError:
                if os.path.exists(lock):
                    raise
                # The folder was emptied, and its bridge ends as soon as it notices.
                return None
            # A killed process loses its command line at once, but its lock with its last thread.
            holder = processes.find_process(state["pid"])
            # With no such process, it has ended since we looked, or is in another container.
            is_alive = holder.program if holder else disk.is_held_with_folder(lock)
            if is_alive or time.monotonic() >= deadline:
                return state
            time.sleep(POLL_SECONDS)
        remove_traces(folder)
    return None


def running_pid(folder: str) -> int | None:
    state = status(folder)
    return state["pid"] if state else None


def stop(folder: str) -> int | None:
    """End the bridge and return its pid, or None if none was running."""
    if (pid := running_pid(folder)) is None:
        return None
    for number in (signal.SIGTERM, getattr(signal, "SIGKILL", signal.SIGTERM)):
        with _using(folder), contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)
        deadline = time.monotonic() + STOP_SECONDS
        while time.monotonic() < deadline:
            if running_pid(folder) != pid:
                return pid
            time.sleep(POLL_SECONDS)
    raise HubbubError("LOCK_TIMEOUT", f"The bridge of {folder} (pid {pid}) does not end. Kill it.")


@contextlib.contextmanager
def gate(folder: str) -> Iterator[None]:
    """Make taking the lock and writing the pid one step, so that no old pid is ever believed."""
    lock = disk.FileLock(os.path.join(folder, "bridge.gate"))
    deadline = time.monotonic() + START_SECONDS
    while not lock.acquire():
        if time.monotonic() >= deadline:
            raise HubbubError(
                "LOCK_TIMEOUT", f"{lock.path} stays locked. End the program that holds it."
            )
        time.sleep(POLL_SECONDS)
    try:
        yield
    finally:
        lock.release()


def remove_traces(folder: str) -> None:
    for name in ("listener.pid", "daemon.pid", STATE):
        remove_if_present(os.path.join(folder, name))


@contextlib.contextmanager
def _using(folder: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        from hubbub.apps.bridge.inbox_file import unusable

        raise unusable(folder, error) from error
