"""The part of a conversation that is in memory, and what of it is unread."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import dataclass
from itertools import takewhile

from hubbub.client.results import Message
from hubbub.protocol.names import message_number

MOST_MESSAGES = 1000
MOST_CHARACTERS = 16 * 1024 * 1024


@dataclass
class Entry:
    message: Message
    number: int
    state: str
    start_shown: bool = False
    end_shown: bool = False


def entry_of(message: Message) -> Entry:
    return Entry(message, message_number(message.id), message.state)


class Transcript:
    """A run of messages with none missing. Of those after it, only the numbers are kept."""

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.later: list[int] = []
        self.has_earlier = False
        self.unread: set[int] = set()

    @property
    def newest(self) -> int:
        return self.later[-1] if self.later else self.entries[-1].number if self.entries else 0

    def position(self, number: int) -> int:
        """Return the index of that message, or else of the first after it."""
        return bisect_left(self.entries, number, key=lambda entry: entry.number)

    def find(self, number: int) -> Entry | None:
        index = self.position(number)
        found = self.entries[index] if index < len(self.entries) else None
        return found if found and found.number == number else None

    def add_new(self, message: Message, is_unread: bool, in_view: int) -> None:
        """Add a message that just came, unless it is known. The number `in_view` stays."""
        entry = entry_of(message)
        if entry.number <= self.newest:
            return
        if is_unread:
            self.unread.add(entry.number)
        if self.later:
            self.later.append(entry.number)
        else:
            self.entries.append(entry)
            self._trim(in_view)

    def add_earlier(self, page: list[Message], has_earlier: bool, in_view: int) -> None:
        self.entries[:0] = map(entry_of, page)
        self.has_earlier = has_earlier
        self._trim(in_view)

    def add_later(self, page: list[Message], through: int, in_view: int) -> None:
        """Add what is left of the messages in `later`, up to the number `through`."""
        wanted = {number for number in self.later if number <= through}
        found = [entry for entry in map(entry_of, page) if entry.number in wanted]
        self.unread -= wanted - {entry.number for entry in found}
        self.entries += found
        del self.later[: len(wanted)]
        self._trim(in_view)

    def set_state(self, number: int, state: str) -> None:
        if entry := self.find(number):
            entry.state = state
        if state == "withdrawn":
            self.unread.discard(number)

    def recall_shown(self, old: Transcript) -> None:
        for entry in self.entries:
            if known := old.find(entry.number):
                entry.start_shown, entry.end_shown = known.start_shown, known.end_shown

    def take_shown(self, in_order: bool) -> list[int]:
        """Return the unread messages that have been shown, and count them as read.

        A channel has one read position, so `in_order` stops at the first that has not.
        """
        select = takewhile if in_order else filter
        shown = list(select(self._was_shown, sorted(self.unread)))
        self.unread.difference_update(shown)
        return shown

    def _was_shown(self, number: int) -> bool:
        entry = self.find(number)
        return entry is not None and entry.start_shown and entry.end_shown

    def _trim(self, in_view: int) -> None:
        """Drop messages from whichever end is further from the one in view."""
        size = sum(len(entry.message.body) for entry in self.entries)
        while len(self.entries) > MOST_MESSAGES or (size > MOST_CHARACTERS and self.entries[1:]):
            if self.position(in_view) * 2 >= len(self.entries):
                dropped = self.entries.pop(0)
                self.has_earlier = True
            else:
                dropped = self.entries.pop()
                self.later.insert(0, dropped.number)
            size -= len(dropped.message.body)
