"""The bar that a long job shows on a terminal."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hubbub.apps.cli.output import Output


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
