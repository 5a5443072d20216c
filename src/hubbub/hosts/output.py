"""Turning what a host without a window prints into a transcript, as it arrives."""

import json
from collections.abc import Iterator
from typing import Any

MOST_EVENT_CHARACTERS = 16 << 20
MOST_ENTRY_CHARACTERS = 4000

Event = dict[str, Any]


class PlainText:
    # Counted only for a host that cannot limit its own turns.
    turns = 0

    def feed(self, text: str) -> str:
        """Return what `text` adds to the transcript. Empty text is the end of the output."""
        return text


class JsonLines(PlainText):
    def __init__(self) -> None:
        self._unfinished: list[str] = []
        self._size = 0

    def feed(self, text: str) -> str:
        *ends, rest = (text or "\n").split("\n")
        entries = []
        for end in ends:
            entries.append(self._line("".join([*self._unfinished, end])))
            self._unfinished, self._size = [], 0
        self._size += len(rest)
        if self._size <= MOST_EVENT_CHARACTERS:
            self._unfinished.append(rest)
        return "".join(entries)

    def entries(self, event: Event) -> Iterator[str]:
        raise NotImplementedError

    def _line(self, line: str) -> str:
        try:
            return "".join(self.entries(json.loads(line)))
        except (ValueError, RecursionError, LookupError, TypeError, AttributeError):
            # A warning, or an event whose shape has changed: better raw than lost.
            return entry("output", line) if line.strip() else ""


def call(tool: str, arguments: object) -> str:
    return entry("call", f"{tool} {json.dumps(arguments, ensure_ascii=False)}")


def entry(kind: str, content: object) -> str:
    """Later lines are indented, so that a tool's result cannot pass for the agent's words."""
    text = _text_of(content).strip()
    if len(text) > MOST_ENTRY_CHARACTERS:
        left = len(text) - MOST_ENTRY_CHARACTERS
        text = f"{text[:MOST_ENTRY_CHARACTERS]} [{left} more characters]"
    return f"{kind}: " + text.replace("\n", "\n  ") + "\n"


def _text_of(content: object) -> str:
    if isinstance(content, list):
        return "\n".join(map(_text_of, content))
    if isinstance(content, dict):
        return str(content.get("text", f"[{content.get('type')}]"))
    return "" if content is None else str(content)
