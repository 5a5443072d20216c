"""Styling and wrapping lines for a terminal. The only module that imports Rich."""

from __future__ import annotations

import os

from rich.console import Console
from rich.text import Text

from hubbub.apps.cli.layout import Line, as_written


def render(lines: list[Line]) -> str:
    # Rich keeps bold and dim under NO_COLOR, but those who set it often want no escapes at all.
    console = Console(color_system=None if os.environ.get("NO_COLOR") else "auto")
    rows = []
    for line in lines:
        content = Text.assemble(*((as_written(words), style) for words, style in line.spans))
        room = max(console.width - len(line.margin), 2)
        for part in content.wrap(console, room, overflow="fold"):
            part.rstrip()
            rows.append(Text.assemble((line.margin, "dim"), part))
    return "".join(_with_escapes(row, console) + "\n" for row in rows)


def _with_escapes(row: Text, console: Console) -> str:
    with console.capture() as capture:
        console.print(row, end="", soft_wrap=True)
    return capture.get()
