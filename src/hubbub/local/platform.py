"""Every difference between operating systems. The Windows and macOS branches are untested.

Every command imports this module, so what only a hub or its launcher needs is imported on use.
"""

from __future__ import annotations

import _socket
import errno
import os
import sys
import time

from hubbub.local.files import open_private, remove_if_present, write_atomically
from hubbub.protocol.names import legal_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    import asyncio
    import socket
    import subprocess
    from collections.abc import Callable

    from hubbub.local.home import Home

# sun_path holds 108 bytes on Linux and 104 on macOS, the final NUL included.
SOCKET_PATH_BYTES = 103
DESCRIPTOR_FOLDER = "/proc/self/fd"
BACKLOG = 1024
RETRY_SECONDS = 0.01
PARENT_POLL_SECONDS = 1

# Whether a host gives a hook's command to a POSIX shell. On Windows it is PowerShell.
POSIX_SHELL = sys.platform != "win32"


class Dialled(_socket.socket):
    """All that a client needs. Importing `socket` would add a fifteenth to a hook's time."""

    def __enter__(self) -> Dialled:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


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
        import socket

        listener = socket.create_server(("127.0.0.1", 0), backlog=BACKLOG)
        token = os.urandom(32).hex()
        write_atomically(home.socket, f"{listener.getsockname()[1]} {token}".encode())
        return listener, token

    def connect_local(home: Home, timeout: float) -> Dialled:
        # After a crash the port may belong to another program, which must not be sent anything.
        if not is_locked(home.hub_lock):
            raise ConnectionRefusedError(errno.ECONNREFUSED, "No hub holds the home")
        import socket

        with open(home.socket, "rb") as file:
            port, _, token = file.read().partition(b" ")
        if not port.isdigit():
            raise ConnectionRefusedError(errno.ECONNREFUSED, "The port file is stale")
        connection = Dialled()
        connection.settimeout(timeout)
        connection.connect(("127.0.0.1", int(port)))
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
        import socket

        listener = socket.socket(socket.AF_UNIX)
        try:
            _with_short_path(home.socket, listener.bind)
            os.chmod(home.socket, 0o600)
            listener.listen(BACKLOG)
        except OSError:
            listener.close()
            raise
        return listener, None

    def connect_local(home: Home, timeout: float) -> Dialled:
        """Connect to the hub's socket, or raise OSError, which `nobody_listens` can judge."""
        deadline = time.monotonic() + timeout
        connection = Dialled(_socket.AF_UNIX)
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


def listen_at_path(path: str) -> socket.socket:
    """Listen on a socket file that only this user can open. Raises OSError if it is taken."""
    import socket

    if not hasattr(socket, "AF_UNIX"):  # pragma: no cover
        raise OSError(errno.EAFNOSUPPORT, "This system has no socket files")
    remove_dead_socket(path)
    listener = socket.socket(socket.AF_UNIX)
    try:
        listener.bind(path)
        os.chmod(path, 0o600)
        listener.listen(BACKLOG)
    except OSError:
        listener.close()
        raise
    return listener


def remove_dead_socket(path: str) -> None:
    """Remove `path` only if it is a socket file at which nobody listens."""
    import socket
    import stat

    if os.path.lexists(path) and stat.S_ISSOCK(os.lstat(path).st_mode):
        with socket.socket(socket.AF_UNIX) as probe:
            probe.setblocking(False)
            if probe.connect_ex(path) == errno.ECONNREFUSED:
                os.unlink(path)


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
    with open(log, "ab", opener=open_private) as errors:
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


def on_parent_exit(
    loop: asyncio.AbstractEventLoop, parent: int, callback: Callable[[], object]
) -> None:
    """Have `loop` run `callback` once `parent` has ended. On Windows it never does."""

    def check(again: bool) -> None:
        # An orphan is given a new parent.
        if os.getppid() != parent:
            callback()
        elif again:
            loop.call_later(PARENT_POLL_SECONDS, check, True)

    def ended() -> None:
        loop.remove_reader(descriptor)
        os.close(descriptor)
        callback()

    try:
        # Linux can tell without being asked again and again.
        descriptor = vars(os)["pidfd_open"](parent)
    except (KeyError, OSError):
        check(again=True)
    else:
        loop.add_reader(descriptor, ended)
        check(again=False)  # The pid may already be another process's.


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


def descriptor_limit() -> int | None:
    """Return how many files this process may have open, if there is a limit."""
    if sys.platform != "win32":
        import resource

        soft = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        if soft != resource.RLIM_INFINITY:
            return soft
    return None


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


class Process:
    """A running process. `key` differs from that of any other that had, or will have, its pid."""

    def __init__(self, pid: int, parent: int, started: str, arguments: list[str]) -> None:
        self.pid = pid
        self.parent = parent
        self.key = f"{pid}-{started}"
        self.arguments = arguments
        # A login shell has a dash before its name.
        self.program = os.path.basename(arguments[0]).lstrip("-") if arguments else ""


def find_process(pid: int) -> Process | None:
    """Return None if there is no such process, or if a sandbox hides it."""
    try:
        if sys.platform == "linux":
            return _process_from_proc(pid)
        elif sys.platform == "win32":  # noqa: RET505  # pragma: no cover
            return _process_from_handle(pid)
        else:  # pragma: no cover
            return _process_from_ps(pid)
    except (OSError, ValueError, IndexError):
        return None


def _process_from_proc(pid: int) -> Process:
    # The name in brackets may itself hold spaces and brackets.
    fields = _read(f"/proc/{pid}/stat").rpartition(")")[2].split()
    # The start is counted from the boot, so it repeats after the next one.
    boot = _read("/proc/sys/kernel/random/boot_id")[:8]
    arguments = _read(f"/proc/{pid}/cmdline").split("\0")
    return Process(pid, int(fields[1]), f"{boot}-{fields[19]}", arguments)


def _process_from_ps(pid: int) -> Process:  # pragma: no cover
    import subprocess

    command = ["/bin/ps", "-ww", "-o", "ppid=", "-o", "lstart=", "-o", "args=", "-p", str(pid)]
    listing = subprocess.run(command, capture_output=True, check=False, env={"TZ": "UTC"})
    fields = os.fsdecode(listing.stdout).split()
    return Process(pid, int(fields[0]), "-".join(fields[2:6]), fields[6:])


if sys.platform == "win32":  # pragma: no cover

    def _process_from_handle(pid: int) -> Process:
        import _winapi
        import ctypes

        query_limited_information = 0x1000
        opened = _winapi.OpenProcess(query_limited_information, False, pid)
        try:
            handle, kernel = ctypes.c_void_p(opened), ctypes.windll.kernel32
            times = [ctypes.c_uint64() for _ in range(4)]
            kernel.GetProcessTimes(handle, *map(ctypes.byref, times))
            path, size = ctypes.create_unicode_buffer(1024), ctypes.c_uint32(1024)
            kernel.QueryFullProcessImageNameW(handle, 0, path, ctypes.byref(size))
            # PROCESS_BASIC_INFORMATION: six words, of which the last is the parent.
            basics = (ctypes.c_size_t * 6)()
            ctypes.windll.ntdll.NtQueryInformationProcess(
                handle, 0, basics, ctypes.sizeof(basics), None
            )
        finally:
            _winapi.CloseHandle(opened)
        return Process(pid, basics[5], str(times[0].value), [path.value.removesuffix(".exe")])


def _read(path: str) -> str:
    with open(path, "rb", buffering=0) as file:
        return os.fsdecode(file.read())


def program_path(pid: int) -> str | None:
    """Return the file that a process runs, where the system tells."""
    path = os.path.realpath(f"/proc/{pid}/exe")
    return path if os.path.isfile(path) else None


def machine_name() -> str:
    # macOS changes what follows the first dot with the network.
    return _socket.gethostname().partition(".")[0] or "localhost"


def own_address(ipv6: bool) -> str | None:
    """Return the IP address by which other machines are most likely to reach this one."""
    family = _socket.AF_INET6 if ipv6 else _socket.AF_INET
    probe = _socket.socket(family, _socket.SOCK_DGRAM)
    try:
        # This sends nothing. It looks up the route to an address that is kept for documentation.
        probe.connect(("2001:db8::1" if ipv6 else "192.0.2.1", 9))
        return str(probe.getsockname()[0])
    except OSError:
        return None if ipv6 else _interface_address(probe.fileno())
    finally:
        probe.close()


def _interface_address(descriptor: int) -> str | None:
    """On a network with no way out there is no route to ask about."""
    if sys.platform == "linux":
        import contextlib
        import fcntl

        get_address = 0x8915  # SIOCGIFADDR
        for _, name in _socket.if_nameindex():
            with contextlib.suppress(OSError):
                found = fcntl.ioctl(descriptor, get_address, name.encode().ljust(40, b"\0"))[20:24]
                if found[0] != 127:
                    return _socket.inet_ntoa(found)
    return None


def has_input(descriptor: int, seconds: float) -> bool:
    """Wait until a read would not block. Windows cannot tell, and says yes at once."""
    if sys.platform == "win32":  # pragma: no cover
        return True
    else:  # noqa: RET505
        import select

        return bool(select.select([descriptor], [], [], seconds)[0])


def open_fifo(path: str, create: bool = False) -> int:
    """Open a named pipe so that no read or write blocks, and no end of file comes.

    Raises OSError if there is none, as always on Windows.
    """
    if sys.platform == "win32":  # pragma: no cover
        raise OSError(errno.ENOTSUP, "Windows has no FIFOs")
    else:  # noqa: RET506
        if create:
            remove_if_present(path)
            os.mkfifo(path, 0o600)
        return os.open(path, os.O_RDWR | os.O_NONBLOCK)


def send_to_socket(path: str, data: bytes, timeout: float) -> None:
    """Write to another program's local socket, which on Windows is a named pipe."""
    if sys.platform == "win32":  # pragma: no cover
        with open(path, "r+b", buffering=0) as pipe:
            pipe.write(data)
    else:
        with Dialled(_socket.AF_UNIX) as connection:
            connection.settimeout(timeout)
            _with_short_path(path, connection.connect)
            connection.sendall(data)


def copy_owner(path: str, to: str) -> None:
    """Give `to` the owner of `path`, as when root edits a user's file. Windows has no such ids."""
    if sys.platform != "win32":
        old, new = os.stat(path), os.stat(to)
        if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
            os.chown(to, old.st_uid, old.st_gid)


def keep_others_out(descriptor: int) -> bool | None:
    """Make whoever opens this file wait until `descriptor` is closed.

    Return False if another has it open already, and None where the system has no such leases.
    """
    if sys.platform != "linux":  # pragma: no cover
        return None
    else:  # noqa: RET505
        import fcntl
        import signal

        try:
            # The holder is told of each who waits, by default with a signal that would end it.
            fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        except OSError as error:
            return False if error.errno == errno.EAGAIN else None
        return True


def in_container() -> bool:
    signs = ("/.dockerenv", "/run/.containerenv")
    variables = ("container", "KUBERNETES_SERVICE_HOST")
    return os.getpid() == 1 or any(map(os.path.exists, signs)) or any(map(os.getenv, variables))


def adopt_orphans() -> None:
    """Become the parent of every descendant whose own parent ends. Only Linux can."""
    if sys.platform == "linux":
        import ctypes

        set_child_subreaper = 36
        ctypes.CDLL(None).prctl(set_child_subreaper, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def reap_children() -> dict[int, int]:
    """Collect the children that have ended. Return their statuses, a signal's as a shell would."""
    statuses = {}
    try:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            status = os.waitstatus_to_exitcode(ended[1])
            statuses[ended[0]] = status if status >= 0 else 128 - status
    except ChildProcessError:
        pass
    return statuses


def living_processes(mark: str) -> list[tuple[Process, bool]]:
    """List the processes, each with whether it began with `mark`, a NAME=VALUE, as a variable."""
    if sys.platform != "linux":  # pragma: no cover
        return _processes_from_ps(mark)
    found = {}
    for entry in filter(str.isdigit, os.listdir("/proc")):
        try:
            if _read(f"/proc/{entry}/stat").rpartition(")")[2].split()[0] != "Z":
                found[int(entry)] = (_process_from_proc(int(entry)), _has_variable(entry, mark))
        except (OSError, IndexError):
            continue  # It ended while we looked.
    if os.readlink("/proc/self") == str(os.getpid()):
        return list(found.values())
    # This /proc was mounted for an outer pid namespace, whose numbers mean nothing to kill().
    inner = {pid: _pid_in_our_namespace(pid) for pid in found}
    for process, _ in found.values():
        process.pid, process.parent = inner[process.pid], inner.get(process.parent, 0)
    return [pair for pair in found.values() if pair[0].pid]


def _has_variable(pid: str, mark: str) -> bool:
    try:
        return mark in _read(f"/proc/{pid}/environ").split("\0")
    except PermissionError:
        return False


def _pid_in_our_namespace(pid: int) -> int:
    try:
        if os.readlink(f"/proc/{pid}/ns/pid") == os.readlink("/proc/self/ns/pid"):
            return int(_read(f"/proc/{pid}/status").split("\nNSpid:")[1].split("\n")[0].split()[-1])
    except (OSError, IndexError):
        pass
    return 0


def _processes_from_ps(mark: str) -> list[tuple[Process, bool]]:  # pragma: no cover
    import subprocess

    command = ["/bin/ps", "-AEww", "-o", "pid=,ppid=,state=,lstart=,args="]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env={"TZ": "UTC"}) as ps:
        rows = [(row, row.split()) for row in os.fsdecode(ps.communicate()[0]).splitlines()]
    return [
        (Process(int(row[0]), int(row[1]), "-".join(row[4:8]), row[8:]), f" {mark} " in f"{text} ")
        for text, row in rows
        if len(row) > 8 and row[0].isdigit() and int(row[0]) != ps.pid and row[2][0] != "Z"
    ]
