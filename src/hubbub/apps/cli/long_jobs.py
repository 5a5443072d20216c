"""What a long job needs: Ctrl-C put off until it is safe to stop, and a progress bar."""

from __future__ import annotations

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hubbub.apps.cli.output import Output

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


@contextmanager
def bar(label: str, output: Output, in_bytes: bool = True) -> Iterator[Callable[[int, int], None]]:
    """Yield what takes the amount done and the total. The bar appears at its first call."""
    if output.as_json or not (sys.stderr and sys.stderr.isatty()):
        yield lambda done, total: None
        return
    from rich import progress as rich
    from rich.console import Console

    amounts = (rich.DownloadColumn(binary_units=True), rich.TransferSpeedColumn())
    shown = rich.Progress(
        label,
        rich.BarColumn(),
        *(amounts if in_bytes else (rich.TaskProgressColumn(),)),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    task = shown.add_task(label)

    def show(done: int, total: int) -> None:
        shown.update(task, completed=done, total=total)
        shown.start()

    try:
        yield show
    finally:
        if shown.live.is_started:
            shown.stop()
