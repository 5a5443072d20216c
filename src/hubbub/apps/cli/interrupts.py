"""Putting off Ctrl-C for a step that must not be left half done."""

from __future__ import annotations

import signal

_SIGNALS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]


class Interrupts:
    """Inside `with`, a request to end is only noted, until `check` or `allow` raises it."""

    def __init__(self) -> None:
        self._pending = False
        self._allowed = False

    def __enter__(self) -> Interrupts:
        self._previous = {
            number: signal.signal(number, self._note)
            for number in _SIGNALS
            # What the parent chose to ignore, as nohup does, stays ignored.
            if signal.getsignal(number) is not signal.SIG_IGN
        }
        return self

    def __exit__(self, *exception: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)

    def check(self) -> None:
        if self._pending:
            raise KeyboardInterrupt

    def allow(self) -> None:
        """From now on, raise KeyboardInterrupt as soon as a request comes."""
        self._allowed = True
        self.check()

    def _note(self, number: int, frame: object) -> None:
        self._pending = True
        if self._allowed:
            raise KeyboardInterrupt
