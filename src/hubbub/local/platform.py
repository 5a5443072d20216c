"""Every difference between operating systems. The Windows and macOS branches are untested.

Every command imports this module, so what only a hub or its launcher needs is imported on use.
"""

from __future__ import annotations

import errno
import os
import socket
import sys
import time

from hubbub.local.files import remove_if_present, write_atomically
from hubbub.protocol.names import legal_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    import asyncio
    import subprocess
    from collections.abc import Callable

    from hubbub.local.home import Home

# sun_path holds 108 bytes on Linux and 104 on macOS, the final NUL included.
SOCKET_PATH_BYTES = 103
DESCRIPTOR_FOLDER = "/proc/self/fd"
BACKLOG = 1024
RETRY_SECONDS = 0.01


class FileLock:
    """An exclusive lock that ends with its process, and that no spawned program inherits.

    portalocker would do this, but takes 100 ms to import: more than a whole command may.
    """

    def __init__(self, path: str) -> None:
        self.path = path
        self._descriptor: int | None = None

    def acquire(self, wait: bool = False) -> bool:
        """Return whether the lock is now held. Raises OSError if its file cannot be opened."""
        if self._descriptor is None:
            descriptor = os.open(self.path, os.O_RDWR | os.O_CREAT, 0o600)
            try:
                if _lock(descriptor, wait):
                    self._descriptor = descriptor
            finally:
                if self._descriptor is None:
                    os.close(descriptor)
        return self._descriptor is not None

    def release(self) -> None:
        # The file stays: removing it would let two processes lock two files of the same name.
        if self._descriptor is not None:
            descriptor, self._descriptor = self._descriptor, None
            try:
                _unlock(descriptor)
            finally:
                os.close(descriptor)


if sys.platform == "win32":  # pragma: no cover
    import msvcrt

    def _lock(descriptor: int, wait: bool) -> bool:
        while True:
            try:
                msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
            except PermissionError:
                if not wait:
                    return False
                time.sleep(RETRY_SECONDS)
            else:
                return True

    def _unlock(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)

    def listen_local(home: Home) -> tuple[socket.socket, str | None]:
        """Listen on loopback. Any user can connect there, so a token in the home lets ours in."""
        listener = socket.create_server(("127.0.0.1", 0), backlog=BACKLOG)
        token = os.urandom(32).hex()
        write_atomically(home.socket, f"{listener.getsockname()[1]} {token}".encode())
        return listener, token

    def connect_local(home: Home, timeout: float) -> socket.socket:
        # After a crash the port may belong to another program, which must not be sent anything.
        if not is_locked(home.hub_lock):
            raise ConnectionRefusedError(errno.ECONNREFUSED, "No hub holds the home")
        with open(home.socket, "rb") as file:
            port, _, token = file.read().partition(b" ")
        if not port.isdigit():
            raise ConnectionRefusedError(errno.ECONNREFUSED, "The port file is stale")
        connection = socket.create_connection(("127.0.0.1", int(port)), timeout)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.sendall(token + b"\n")
        return connection

else:

    def _lock(descriptor: int, wait: bool) -> bool:
        import fcntl

        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            return False
        return True

    def _unlock(descriptor: int) -> None:
        import fcntl

        # Closing is not enough while a forked child has a copy of the descriptor.
        fcntl.flock(descriptor, fcntl.LOCK_UN)

    def listen_local(home: Home) -> tuple[socket.socket, str | None]:
        """Return the listening socket, and the token, if any, that must open each connection.

        The caller holds `hub.lock`, so a socket file that is already there is stale.
        """
        remove_local(home)
        listener = socket.socket(socket.AF_UNIX)
        try:
            _with_short_path(home.socket, listener.bind)
            os.chmod(home.socket, 0o600)
            listener.listen(BACKLOG)
        except OSError:
            listener.close()
            raise
        return listener, None

    def connect_local(home: Home, timeout: float) -> socket.socket:
        """Connect to the hub's socket, or raise OSError, which `nobody_listens` can judge."""
        deadline = time.monotonic() + timeout
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(timeout)
        try:
            while True:
                try:
                    _with_short_path(home.socket, connection.connect)
                except BlockingIOError:
                    # Linux reports a full backlog at once instead of waiting.
                    if time.monotonic() >= deadline:
                        raise TimeoutError("The hub accepts no connections") from None
                    time.sleep(RETRY_SECONDS)
                else:
                    return connection
        except OSError:
            connection.close()
            raise

    def _with_short_path(path: str, use: Callable[[str], None]) -> None:
        """Call `use` with a spelling of `path` that fits a socket address.

        Changing directory would be simpler, but would change it for every thread.
        """
        folder, name = os.path.split(path)
        if len(os.fsencode(path)) <= SOCKET_PATH_BYTES:
            use(path)
        elif os.path.isdir(DESCRIPTOR_FOLDER):
            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            try:
                use(f"{DESCRIPTOR_FOLDER}/{descriptor}/{name}")
            finally:
                os.close(descriptor)
        else:
            import tempfile

            # Not TMPDIR, which is itself long on macOS.
            with tempfile.TemporaryDirectory(prefix="hubbub-", dir="/tmp") as short:
                os.symlink(folder, f"{short}/home")
                use(f"{short}/home/{name}")


def is_locked(path: str) -> bool:
    """Return whether anyone holds the lock. Finding out takes it for an instant."""
    lock = FileLock(path)
    free = lock.acquire()
    lock.release()
    return not free


def remove_local(home: Home) -> None:
    remove_if_present(home.socket)


def nobody_listens(error: OSError) -> bool:
    """Return whether `connect_local` failed for want of a hub, and not for want of access."""
    return isinstance(error, (FileNotFoundError, ConnectionError)) or error.errno == errno.ENOTSOCK


def spawn_detached(command: list[str], log: str) -> subprocess.Popen[bytes]:
    """Start a program that outlives this one and holds nothing of it but a pipe as its output."""
    import subprocess

    flags = 0
    if sys.platform == "win32":  # pragma: no cover
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    environment = dict(os.environ)
    if search_path := environment.get("PYTHONPATH"):
        # A relative entry would mean something else in the program's folder.
        entries = map(os.path.abspath, search_path.split(os.pathsep))
        environment["PYTHONPATH"] = os.pathsep.join(entries)
    with open(log, "ab", opener=lambda name, mode: os.open(name, mode, 0o600)) as errors:
        return subprocess.Popen(
            command,
            bufsize=0,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            # `python -m` imports from the working folder, and a process pins that folder.
            cwd=os.path.abspath(os.sep),
            env=environment,
            start_new_session=True,
            creationflags=flags,
        )


def on_stop_signal(loop: asyncio.AbstractEventLoop, callback: Callable[[], object]) -> None:
    """Have `loop` run `callback` on SIGINT or SIGTERM."""
    import signal

    for number in (signal.SIGINT, signal.SIGTERM):
        if sys.platform == "win32":  # pragma: no cover
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(callback))
        else:
            loop.add_signal_handler(number, callback)


def raise_descriptor_limit() -> None:
    """Allow as many connections as the system will: the usual soft limit is 256 or 1,024."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        # macOS reports no hard limit, yet refuses more than OPEN_MAX.
        most = 10_240 if sys.platform == "darwin" else 1_048_576
        wanted = most if hard == resource.RLIM_INFINITY else min(hard, most)
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def sync_folder(path: str) -> None:
    """Make the names in a folder survive a power cut. Windows cannot open a folder to do so."""
    if sys.platform != "win32":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        except OSError as error:
            # Some shared and virtual file systems cannot sync a folder at all.
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):
                raise
        finally:
            os.close(descriptor)


def login_name() -> str:
    """Return the user's login name, made legal. It works with an empty environment."""
    name = os.environ.get("LOGNAME") or os.environ.get("USER") or _account_name()
    return legal_name(name, "user")


def _account_name() -> str:
    if sys.platform == "win32":  # pragma: no cover
        return os.environ.get("USERNAME") or os.getlogin()
    else:  # noqa: RET505 (a type checker skips only what is inside the branch)
        import pwd

        try:
            return pwd.getpwuid(os.getuid()).pw_name
        except KeyError:
            # Containers often run under an id that has no account.
            return f"user-{os.getuid()}"
