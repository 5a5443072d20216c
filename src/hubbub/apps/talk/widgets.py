"""The parts around the messages: the terminal's own colours, the bars and the draft."""

import os
from collections.abc import Callable
from typing import TypeVar

from rich.text import Text
from textual import events
from textual.app import App
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import TextArea

from hubbub.apps.talk.conversation import Conversation
from hubbub.apps.talk.message_rows import colour_of
from hubbub.apps.talk.partners import Partner
from hubbub.local import text

Result = TypeVar("Result")
NEW_LINE_KEYS = ("ctrl+j", "shift+enter", "alt+enter")
PRESENCE_STYLES = {"busy": "yellow", "away": "yellow", "offline": "dim", "gone": "red"}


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


def presence(partner: Partner) -> Text:
    if partner.members is not None:
        return Text(partner.state, "dim")
    dot = "○" if partner.presence in ("offline", "gone") else "●"
    return Text(f"{dot} {partner.state}", PRESENCE_STYLES.get(partner.state, "green"))


def heading(conversation: Conversation) -> Text:
    partner = conversation.partner
    line = Text.assemble((partner.name, f"bold {colour_of(partner.name)}"), "  ", presence(partner))
    if partner.is_group:
        here = [each for each in conversation.members if each.presence != "offline"]
        names = ", ".join(text.speaker(each.name, each.kind, each.id) for each in here)
        return line.append(f"  here: {names}" if names else "")
    if any(each.accepting is False for each in conversation.members):
        line.append("  do not disturb", "yellow")
    return line.append(f"  {text.harmless(partner.plan or '')}", "italic")


def status(conversation: Conversation, is_following: bool, is_sending: bool) -> Text:
    if not conversation.is_connected:
        return Text("Reconnecting… If the hub was stopped, run `hubbub hub start`.", "yellow")
    unread = conversation.transcript.unread
    above = sum(number < conversation.in_view for number in unread)
    parts = []
    if typists := conversation.typists:
        verb = "is" if len(typists) == 1 else "are"
        parts.append(Text(f"{', '.join(typists)} {verb} typing…", "dim italic"))
    if above:
        parts.append(Text(f"↑ {above} unread (PgUp)", "yellow"))
    if not is_following:
        below = len(unread) - above
        parts.append(Text(f"↓ {f'{below} unread' if below else 'more'} (PgDn, Esc)", "yellow"))
    if is_sending:
        parts.append(Text("Sending…", "dim"))
    if conversation.notice:
        parts.append(Text(text.harmless(conversation.notice), "dim"))
    return Text("  ").join(parts)


def key_hints(*keys: tuple[str, str]) -> Text:
    return Text("   ").join(Text.assemble(key, (f" {effect}", "dim")) for key, effect in keys)
