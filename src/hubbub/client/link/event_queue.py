"""Events that have arrived and that the program has not yet asked for."""

from __future__ import annotations

import time
from collections import deque

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hubbub.client.link.request import Frame

QUEUE_BYTES = 16 * 1024 * 1024
GAP_BYTES = 64


class EventQueue:
    """Drops the oldest events when it is full, and puts a GAP wherever some are missing."""

    def __init__(self) -> None:
        self._frames: deque[tuple[Frame, int]] = deque()
        self._bytes = 0
        self._overflowed = False

    def __len__(self) -> int:
        return len(self._frames)

    def put(self, frame: Frame, size: int) -> None:
        self._frames.append((frame, size))
        self._bytes += size
        while self._bytes > QUEUE_BYTES and len(self._frames) > 1:
            self._pop()
            self._overflowed = True

    def put_gap(self) -> None:
        self.put(_gap("reconnected"), GAP_BYTES)

    def take(self) -> Frame:
        if self._overflowed:
            self._overflowed = False
            return _gap("overflow")
        return self._pop()

    def _pop(self) -> Frame:
        frame, size = self._frames.popleft()
        self._bytes -= size
        return frame


def _gap(reason: str) -> Frame:
    return {"type": "GAP", "reason": reason, "ts": time.time_ns() // 1_000_000}
