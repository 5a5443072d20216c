"""The messages on the screen.

The view is held by a message and a row in it, not by a distance from the top. So pages can come
and go at either end without moving it, and only the messages in sight are ever laid out.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from rich.text import Text
from textual import events
from textual.message import Message as Signal
from textual.strip import Strip
from textual.widget import Widget

from hubbub.apps.talk.conversation import Conversation
from hubbub.apps.talk.message_rows import message_rows
from hubbub.apps.talk.transcript import Entry
from hubbub.client.results import Message

# From this height on, there is room for a blank row between messages.
ROOMY_ROWS = 21
WHEEL_ROWS = 3
# Another page is fetched when the view is within this many messages of an end.
MARGIN_MESSAGES = 15
LAID_OUT_MESSAGES = 128


class Position(NamedTuple):
    number: int
    row: int


class Scrollback(Widget):
    ALLOW_SELECT = False

    class Drawn(Signal):
        """Other rows are on the screen than before."""

    def __init__(self, conversation: Conversation) -> None:
        super().__init__()
        self._conversation = conversation
        # The top row while one reads back, and None while the view follows new messages.
        self._held: Position | None = None
        # Unread messages up to this number were jumped over on purpose.
        self._skipped = 0
        self._positions: list[Position] = []
        self._strips: list[Strip] = []
        self._laid_out = lru_cache(LAID_OUT_MESSAGES)(self._lay_out)

    @property
    def is_following(self) -> bool:
        return self._held is None

    @property
    def needs_earlier(self) -> bool:
        transcript = self._conversation.transcript
        is_near = transcript.position(self._conversation.in_view) < MARGIN_MESSAGES
        return transcript.has_earlier and is_near and not self.is_following

    @property
    def needs_later(self) -> bool:
        transcript = self._conversation.transcript
        below = len(transcript.entries) - transcript.position(self._conversation.in_view)
        return bool(transcript.later) and below < MARGIN_MESSAGES + len(self._positions)

    def move(self, rows: int) -> None:
        if self._positions:
            top = self._positions[0]
            path = self._upwards(top) if rows < 0 else self._downwards(top)
            *_, self._held = top, *islice(path, abs(rows) + 1)
            self.update()

    def jump_to_end(self) -> None:
        self._held, self._skipped = None, self._conversation.transcript.newest
        self.update()

    def update(self) -> None:
        if not self.size.area:
            return
        positions = self._choose_positions()
        strips = [self._rows(self._entry(number))[row] for number, row in positions]
        if positions:
            self._conversation.in_view = positions[0].number
        elif self._conversation.is_loaded:
            strips = [self._strip(Text("No messages yet. Say hello.", "dim"))]
        strips[:0] = [Strip([])] * (self.size.height - len(strips))
        if (positions, strips) != (self._positions, self._strips):
            self._positions, self._strips = positions, strips
            self.refresh()
            self.call_after_refresh(self._note_drawn, positions)

    def render_line(self, y: int) -> Strip:
        strip = self._strips[y] if y < len(self._strips) else Strip([])
        return strip.adjust_cell_length(self.size.width).apply_style(self.rich_style)

    def on_resize(self) -> None:
        self.update()

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self.move(-WHEEL_ROWS)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self.move(WHEEL_ROWS)

    def _note_drawn(self, positions: list[Position]) -> None:
        # Rows that were replaced before their turn came may never have reached the terminal,
        # and those on the way to the newest page only flash by.
        is_passing = self.is_following and self._conversation.transcript.later
        if positions is self._positions and not is_passing:
            for number, row in positions:
                if entry := self._conversation.transcript.find(number):
                    entry.start_shown |= row <= self._is_roomy
                    entry.end_shown |= row == len(self._rows(entry)) - 1
            self.post_message(self.Drawn())

    def _choose_positions(self) -> list[Position]:
        transcript, height = self._conversation.transcript, self.size.height
        if not transcript.entries:
            return []
        last = transcript.entries[-1]
        end = list(islice(self._upwards(Position(last.number, len(self._rows(last)) - 1)), height))
        end.reverse()
        if self._held is None:
            # By itself, the view never moves past something that has not been shown.
            unseen = (
                Position(number, 1 if self._is_roomy else 0)
                for number in transcript.unread
                if number > self._skipped
                and (entry := transcript.find(number))
                and not entry.start_shown
            )
            self._held = min(unseen, default=None)
        if self._held is None or self._held >= end[0]:
            self._held = end[0] if self._held and transcript.later else None
            return end
        return list(islice(self._downwards(self._held), height))

    def _downwards(self, start: Position) -> Iterator[Position]:
        transcript = self._conversation.transcript
        for entry in transcript.entries[transcript.position(start.number) :]:
            count = len(self._rows(entry))
            first = min(start.row, count - 1) if entry.number == start.number else 0
            yield from (Position(entry.number, row) for row in range(first, count))

    def _upwards(self, start: Position) -> Iterator[Position]:
        transcript = self._conversation.transcript
        for entry in reversed(transcript.entries[: transcript.position(start.number + 1)]):
            count = len(self._rows(entry))
            end = min(start.row + 1, count) if entry.number == start.number else count
            yield from (Position(entry.number, row) for row in reversed(range(end)))

    def _entry(self, number: int) -> Entry:
        transcript = self._conversation.transcript
        return transcript.entries[transcript.position(number)]

    @property
    def _is_roomy(self) -> bool:
        # The terminal's height counts, not this widget's, which shrinks as the draft grows.
        return self.app.size.height >= ROOMY_ROWS

    def _rows(self, entry: Entry) -> list[Strip]:
        return self._laid_out(entry.message, entry.state, self.size.width, self._is_roomy)

    def _lay_out(self, message: Message, state: str, width: int, is_roomy: bool) -> list[Strip]:
        is_mine = message.sender_id == self._conversation.client.me.id
        gap = [Text()] if is_roomy else []
        return [self._strip(row) for row in gap + message_rows(message, state, is_mine, width)]

    def _strip(self, row: Text) -> Strip:
        return Strip(Text.assemble(row).render(self.app.console))
