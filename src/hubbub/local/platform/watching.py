"""Hearing from the system that a folder's names have changed, without asking again and again."""

import asyncio
import contextlib
import os
import sys
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def names_in(folder: str, changed: Callable[[], object]) -> Iterator[bool]:
    """Have the running loop call `changed` when the folder, or a name in it, goes or moves.

    Yield whether the system will tell. watchfiles and watchdog would do this from a thread that
    wakes several times a second.
    """
    loop = asyncio.get_running_loop()
    with contextlib.ExitStack() as cleanup:
        try:
            descriptor, drain = _open(folder, cleanup)
        except OSError:
            is_watched = False
        else:

            def heard() -> None:
                drain()
                changed()

            loop.add_reader(descriptor, heard)
            cleanup.callback(loop.remove_reader, descriptor)
            is_watched = True
        yield is_watched


if sys.platform == "linux":
    _MOVED_FROM, _MOVED_TO, _DELETE, _MOVE_SELF = 0x40, 0x80, 0x200, 0x800

    def _open(folder: str, cleanup: contextlib.ExitStack) -> tuple[int, Callable[[], object]]:
        import ctypes

        system = ctypes.CDLL(None)
        if (descriptor := system.inotify_init1(os.O_CLOEXEC)) < 0:
            raise OSError("No inotify instance is left")
        cleanup.callback(os.close, descriptor)
        events = _MOVED_FROM | _MOVED_TO | _DELETE | _MOVE_SELF
        if system.inotify_add_watch(descriptor, os.fsencode(folder), events) < 0:
            raise OSError("No inotify watch is left")
        return descriptor, lambda: os.read(descriptor, 65536)

elif sys.platform == "darwin":  # pragma: no cover

    def _open(folder: str, cleanup: contextlib.ExitStack) -> tuple[int, Callable[[], object]]:
        import select

        descriptor = os.open(folder, os.O_RDONLY)
        cleanup.callback(os.close, descriptor)
        queue = cleanup.enter_context(contextlib.closing(select.kqueue()))
        events = select.KQ_NOTE_WRITE | select.KQ_NOTE_DELETE | select.KQ_NOTE_RENAME
        adding = select.KQ_EV_ADD | select.KQ_EV_CLEAR
        queue.control([select.kevent(descriptor, select.KQ_FILTER_VNODE, adding, events)], 0)
        return queue.fileno(), lambda: queue.control(None, 1, 0)

else:  # pragma: no cover

    def _open(folder: str, cleanup: contextlib.ExitStack) -> tuple[int, Callable[[], object]]:
        # Windows lets nobody delete or move a file that is open.
        raise OSError("This system cannot watch a folder")
