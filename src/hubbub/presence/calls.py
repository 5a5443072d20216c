"""The tool calls under way in an MCP server, so that those a host has forgotten can be ended."""

import asyncio
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from hubbub.protocol.errors import HubbubError


class Calls:
    def __init__(self) -> None:
        # The task of each call, and whether it was abandoned.
        self._tasks: dict[asyncio.Task[object], bool] = {}
        self._none = asyncio.Event()
        self._last_end = float("-inf")

    @contextmanager
    def running(self) -> Iterator[None]:
        """Count the current task as a call. If that is abandoned, it raises INTERRUPTED."""
        task = asyncio.current_task()
        assert task is not None
        self._tasks[task] = False
        self._none.clear()
        try:
            yield
        except asyncio.CancelledError:
            # A cancellation that escaped would end every task that the server runs beside it.
            if not self._tasks[task] or (sys.version_info >= (3, 11) and task.uncancel()):
                raise
            raise HubbubError("INTERRUPTED", "The turn that made this call has ended.") from None
        finally:
            del self._tasks[task]
            self._last_end = time.monotonic()
            if not self._tasks:
                self._none.set()

    def abandon(self) -> None:
        """End every call. One that went on waiting would mark mail read that nobody sees."""
        for task, abandoned in self._tasks.items():
            if not abandoned:
                self._tasks[task] = task.cancel()

    async def finished(self) -> float:
        """Wait until no call is under way. Return when the last ended, in monotonic time."""
        if self._tasks:
            await self._none.wait()
        return self._last_end
