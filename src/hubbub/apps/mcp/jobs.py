"""Work that may outlast one tool call. Repeating the call goes on waiting for it."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine, Hashable
from typing import Any, TypeVar

from hubbub.protocol.errors import HubbubError

# Each may hold a whole transfer in memory.
MOST_RUNNING = 4
MOST_REMEMBERED = 50

Outcome = TypeVar("Outcome")


class Jobs:
    def __init__(self) -> None:
        self._tasks: dict[Hashable, asyncio.Task[Any]] = {}

    def __contains__(self, what: Hashable) -> bool:
        return what in self._tasks

    async def outcome(
        self, what: Hashable, work: Callable[[], Coroutine[Any, Any, Outcome]], wait: float
    ) -> Outcome | None:
        """Start `work` unless `what` is under way. Return None if it needs longer than `wait`."""
        task: asyncio.Task[Outcome] = self._tasks.get(what) or self._start(what, work)
        await asyncio.wait([task], timeout=wait)
        if not task.done():
            return None
        self._tasks.pop(what, None)
        return task.result()

    async def cancel(self) -> None:
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)

    def _start(
        self, what: Hashable, work: Callable[[], Coroutine[Any, Any, Outcome]]
    ) -> asyncio.Task[Outcome]:
        ended = [key for key, task in self._tasks.items() if task.done()]
        if len(self._tasks) - len(ended) >= MOST_RUNNING:
            raise HubbubError(
                "LIMIT_REACHED", f"{MOST_RUNNING} transfers are under way. Wait for one to end."
            )
        if len(ended) >= MOST_REMEMBERED:
            self._tasks.pop(ended[0]).exception()  # Fetched, so that asyncio does not log it.
        self._tasks[what] = task = asyncio.create_task(work())
        return task
