"""The draft."""

from __future__ import annotations

from collections.abc import Callable

from textual import events
from textual.widgets import TextArea

from hubbub.apps import text

NEW_LINE_KEYS = ("ctrl+j", "shift+enter", "alt+enter")


class Composer(TextArea):
    def __init__(self, submit: Callable[[str], None]) -> None:
        super().__init__(compact=True, highlight_cursor_line=False)
        self.cursor_blink = False
        self._submit = submit

    def restore(self, body: str) -> None:
        """Put back the text of a failed send, ahead of anything typed since."""
        self.insert(f"{body}\n" if self.text else body, (0, 0))

    # Keys are handled here, not bound: a binding can overtake the characters typed before it.
    def on_key(self, event: events.Key) -> None:
        if event.key in NEW_LINE_KEYS:
            self._type("\n")
        elif event.key != "enter":
            return
        elif self.text.strip():
            self._submit(self.text)
            self.clear()
        event.stop()
        event.prevent_default()

    async def _on_paste(self, event: events.Paste) -> None:
        event.stop()
        event.prevent_default()
        # Terminals paste line ends as CR, and what is pasted may be anyone's text.
        pasted = event.text.replace("\r\n", "\n").replace("\r", "\n")
        self._type("\n".join(text.harmless_lines(pasted + "\n")))

    def _type(self, characters: str) -> None:
        self.replace(characters, *self.selection, maintain_selection_offset=False)
