"""What the talk app and its picker share: the terminal's own colours, and a line of text."""

from __future__ import annotations

import os
from typing import TypeVar

from rich.text import Text
from textual.app import App
from textual.strip import Strip
from textual.widget import Widget

Result = TypeVar("Result")


class PlainApp(App[Result]):
    ENABLE_COMMAND_PALETTE = False

    def __init__(self) -> None:
        if not os.environ.get("NO_COLOR"):
            os.environ.pop("NO_COLOR", None)  # An empty one does not count, but Textual counts it.
        super().__init__(ansi_color=True)
        self.theme = "ansi-dark"


class Bar(Widget):
    """One row. Unlike a label it reads no markup, and changing it lays nothing out again."""

    ALLOW_SELECT = False
    DEFAULT_CSS = "Bar { height: 1; padding: 0 1; }"

    def __init__(self, line: Text | None = None, id: str | None = None) -> None:
        super().__init__(id=id)
        self._line = line or Text()

    def show(self, line: Text) -> None:
        if line != self._line:
            self._line = line
            self.refresh()

    def render_line(self, y: int) -> Strip:
        line = Text.assemble(self._line)
        line.truncate(self.size.width, overflow="ellipsis", pad=True)
        return Strip(line.render(self.app.console)).apply_style(self.rich_style)
