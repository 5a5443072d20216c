"""Styling and wrapping lines for a terminal. The only module that imports Rich."""

import os

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from hubbub.apps.cli.layout import Line, as_written


def render(lines: list[Line]) -> str:
    # Rich keeps bold and dim under NO_COLOR, but those who set it often want no escapes at all.
    console = Console(color_system=None if os.environ.get("NO_COLOR") else "auto")
    width = console.width
    margins = {
        margin: _with_escapes(Text(margin, "dim"), console)
        for margin in {line.margin for line in lines}
    }
    return "".join(
        f"{margins[line.margin]}{row}\n"
        for line in lines
        for row in _rows(line, max(width - len(line.margin), 2), console)
    )


def _rows(line: Line, room: int, console: Console) -> list[str]:
    spans = [(as_written(words), style) for words, style in line.spans]
    # A body can have 100,000 lines, so Rich is kept from those that need no style or no wrapping.
    is_styled = any(style for _, style in spans)
    if not is_styled:
        plain = "".join(words for words, _ in spans)
        if plain.isascii():
            plain = plain.expandtabs()
        if "\t" not in plain and cell_len(plain) <= room:
            return [plain.rstrip()]
    parts = Text.assemble(*spans).wrap(console, room, overflow="fold")
    for part in parts:
        part.rstrip()
    return [_with_escapes(part, console) if is_styled else part.plain for part in parts]


def _with_escapes(row: Text, console: Console) -> str:
    with console.capture() as capture:
        console.print(row, end="", soft_wrap=True)
    return capture.get()
