"""Turning what a program prints into a transcript, as it arrives."""

from __future__ import annotations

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


class ClaudeEvents(JsonLines):
    def entries(self, event: Event) -> Iterator[str]:
        if event["type"] == "result" and event.get("is_error"):
            yield entry("error", event.get("errors") or event.get("result") or event["subtype"])
        if event["type"] not in ("assistant", "user"):
            return
        for block in event["message"]["content"]:
            if block["type"] == "text":
                yield entry("said" if event["type"] == "assistant" else "told", block["text"])
            elif block["type"] == "tool_use":
                yield call(block["name"], block["input"])
            elif block["type"] == "tool_result":
                yield entry("error" if block.get("is_error") else "result", block.get("content"))


class CodexEvents(JsonLines):
    """A tool call counts as a turn: Codex does not report its requests to the model."""

    def __init__(self) -> None:
        super().__init__()
        self._running: set[str] = set()

    def entries(self, event: Event) -> Iterator[str]:
        if event["type"] in ("error", "turn.failed"):
            yield entry("error", event.get("error", event)["message"])
        if event["type"] not in ("item.started", "item.completed"):
            return
        item, is_over = event["item"], event["type"] == "item.completed"
        if item["type"] in ("agent_message", "reasoning", "error"):
            if is_over and item["type"] != "reasoning":
                is_error = item["type"] == "error"
                yield entry("error", item["message"]) if is_error else entry("said", item["text"])
            return
        if item["id"] not in self._running:
            self._running.add(item["id"])
            details = (item.get(key) for key in ("arguments", "command", "changes", "query"))
            yield call(item.get("tool", item["type"]), next(filter(None, details), {}))
        if is_over:
            self._running.remove(item["id"])
            self.turns += 1
            if item.get("error"):
                yield entry("error", item["error"]["message"])
            else:
                result = (item.get("result") or {}).get("content")
                yield entry("result", result or item.get("aggregated_output") or item.get("status"))


class GeminiEvents(JsonLines):
    """Gemini CLI reports what the model says in pieces."""

    _is_speaking = False

    def entries(self, event: Event) -> Iterator[str]:
        was_speaking = self._is_speaking
        self._is_speaking = event["type"] == "message" and event["role"] == "assistant"
        if self._is_speaking:
            yield ("" if was_speaking else "said: ") + event["content"].replace("\n", "\n  ")
        elif was_speaking:
            yield "\n"
        if event["type"] == "tool_use":
            yield call(event["tool_name"], event["parameters"])
        elif event["type"] == "error" or event.get("error"):
            yield entry("error", event.get("error", event)["message"])
        elif event["type"] == "tool_result":
            yield entry("result", event.get("output") or event["status"])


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
