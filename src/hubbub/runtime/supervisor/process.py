"""A supervisor's life: take the name, prepare, keep the agent running, and leave nothing behind."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Callable, Iterator

from hubbub.client.manage import supervised
from hubbub.local.files import remove_if_present, write_atomically
from hubbub.local.platform import disk, lifetime, machine
from hubbub.protocol.errors import HubbubError
from hubbub.runtime import runner
from hubbub.runtime.supervisor import settings
from hubbub.runtime.supervisor.folder import Folder
from hubbub.runtime.supervisor.hub_link import HubLink
from hubbub.runtime.supervisor.journal import Journal
from hubbub.runtime.supervisor.loop import keep_running
from hubbub.runtime.supervisor.run import Runs
from hubbub.runtime.supervisor.tree import Tree
from hubbub.runtime.supervisor.watch import Stop, Watch

LOCK_SECONDS = 0.5


def supervise(folder: Folder, echo: Callable[[str], None], on_ready: Callable[[], None]) -> None:
    """Return when asked to stop. Raise HubbubError for what another run would not mend."""
    if not machine.POSIX_SHELL:  # pragma: no cover
        raise HubbubError("INVALID_USAGE", "The supervisor needs Linux or macOS. Use WSL.")
    chosen = settings.read(os.environ)
    environ = dict(os.environ, AGENT_NAME=folder.name, STATE_DIR=folder.path)
    environ |= supervised.environment(folder.name)
    runner.check(environ)
    with (
        folder.in_use(),
        _holding(folder) as lock,
        contextlib.closing(Watch(folder, lock)) as watch,
    ):
        journal = Journal(folder, chosen.mission, echo)
        journal.log(f"starting, {'in a' if journal.state['container'] else 'in no'} container")
        hub = HubLink(folder, journal, watch)
        try:
            lifetime.adopt_orphans()
            tree = Tree(folder.path)
            if strays := tree.end():
                journal.log(f"Ended processes that an earlier supervisor left: {strays}.")
            hub.introduce()
            _take_token(environ, journal)
            runner.register(environ)
            on_ready()
            keep_running(
                chosen, Runs(folder, environ, watch, tree, journal.log), hub, journal, watch
            )
        except Stop:
            journal.move("stopped")
        except HubbubError as error:
            journal.move("fatal", error.message)
            raise
        finally:
            hub.leave()


@contextlib.contextmanager
def _holding(folder: Folder) -> Iterator[disk.FileLock]:
    folder.create()
    lock = disk.FileLock(folder.lock, with_folder=True)
    # `status` holds the lock for an instant, too.
    deadline = time.monotonic() + LOCK_SECONDS
    while not lock.acquire():
        if time.monotonic() >= deadline:
            raise HubbubError(
                "NAME_TAKEN",
                f"{folder.name} already has a supervisor. "
                f"Run `hubbub agent stop {folder.name}` first, or choose another name.",
            )
        time.sleep(disk.RETRY_SECONDS)
    try:
        remove_if_present(folder.stop)
        write_atomically(folder.pid, f"{os.getpid()}\n".encode())
        yield lock
    finally:
        # A folder that was deleted and made again is the next supervisor's.
        if lock.is_in_place() or not os.path.exists(folder.lock):
            remove_if_present(folder.pid)
            remove_if_present(folder.stop)
        lock.release()


def _take_token(environ: dict[str, str], journal: Journal) -> None:
    path = settings.token_path(environ)
    if token := settings.read_token(path):
        environ[settings.TOKEN_VARIABLE] = token
        try:
            os.unlink(path)
        except OSError as error:
            journal.log(f"Cannot delete {path}: {error.strerror}. The agent can read it.")
    journal.secret = environ.get(settings.TOKEN_VARIABLE, "")
