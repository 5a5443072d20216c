"""The statuses of a supervised agent, and how long it waits after a failure."""

from __future__ import annotations

from collections.abc import Callable

from hubbub.protocol.errors import HubbubError

LONGEST_WAIT = 300
STEADY_SECONDS = 300

_ENDS = ("stopped", "fatal")
NEXT = {
    "starting": ("running", *_ENDS),
    "running": ("sleeping", "crashed", "killed", *_ENDS),
    "sleeping": ("running", *_ENDS),
    "crashed": ("running", *_ENDS),
    "killed": ("running", *_ENDS),
    "stopped": (),
    "fatal": (),
}


def check_transition(old: str, new: str) -> None:
    if new not in NEXT[old]:
        raise HubbubError("INTERNAL_ERROR", f"An agent that is {old} cannot become {new}.")


class Backoff:
    def __init__(self, first: float, clock: Callable[[], float]) -> None:
        self._first = min(first, LONGEST_WAIT)
        self._clock = clock
        self._began = clock()
        self.reset()

    def reset(self) -> None:
        self.failures = 0
        self._next = self._first

    def run_began(self) -> None:
        self._began = self._clock()

    def run_failed(self) -> float:
        """Return how many seconds to wait."""
        if self._clock() - self._began > STEADY_SECONDS:
            self.reset()
        self.failures += 1
        wait, self._next = self._next, min(self._next * 2, LONGEST_WAIT)
        return wait
