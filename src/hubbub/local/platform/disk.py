"""File locks, and what else differs about files."""

from __future__ import annotations

import errno
import os
import sys
import time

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


def is_locked(path: str) -> bool:
    """Return whether anyone holds the lock. Finding out takes it for an instant."""
    lock = FileLock(path)
    free = lock.acquire()
    lock.release()
    return not free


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
