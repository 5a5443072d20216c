"""~/.ai-talk/config.json: the defaults of the five scripts."""

from __future__ import annotations

import os

from hubbub.apps.ai_talk import folders
from hubbub.apps.cli.command import suggestion
from hubbub.local import values
from hubbub.local.files import decode_settings
from hubbub.protocol.errors import HubbubError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

MOST_BYTES = 64 * 1024


class Rule:
    def __init__(
        self,
        what: str,
        least: float,
        most: float,
        reader: Callable[[object], float | None] = values.whole,
    ) -> None:
        self._what, self._least, self._most = what, least, most
        self._reader = reader

    def read(self, value: object) -> float | None:
        """Return the number that a word or a JSON value spells, or None if it breaks the rule."""
        number = self._reader(value)
        return number if number is not None and self._least <= number <= self._most else None

    def __str__(self) -> str:
        return f"{self._what} from {self._least} to {self._most}"


PORT = Rule("a port", 1025, 65535)
SECONDS = Rule("a number of seconds", 0.001, 86400, values.duration)
RULES = {
    "port": PORT,
    "timeout": SECONDS,
    "max_queued_messages": Rule("a whole number", 1, 1_000_000),
}


class Config:
    def __init__(
        self, port: int = 9000, timeout: float = 10, max_queued_messages: int | None = None
    ) -> None:
        self.port = port
        self.timeout = timeout
        self.max_queued_messages = max_queued_messages


def load() -> Config:
    path = os.path.join(folders.root(), "config.json")
    try:
        with open(path, "rb") as file:
            data = file.read(MOST_BYTES + 1)
    except FileNotFoundError:
        return Config()
    if len(data) > MOST_BYTES:
        raise _mistake(path, f"it has more than {MOST_BYTES:,} bytes.")
    given: dict[str, Any] = {}
    for key, value in _parse(path, decode_settings(data)).items():
        if key not in RULES:
            hint = suggestion(key, list(RULES)) or f" The keys are {', '.join(RULES)}."
            raise _mistake(path, f"{key[:64]!r} is not a key.{hint}")
        if value is not None:
            given[key] = RULES[key].read(value)
            if given[key] is None:
                raise _mistake(path, f"{key!r} must be {RULES[key]}.{values.doubt(value)}")
    return Config(**given)


def _parse(path: str, text: str) -> dict[str, object]:
    from hubbub.apps.setup import json_syntax

    try:
        root = json_syntax.parse(text)
    except json_syntax.Malformed as error:
        line = text.count("\n", 0, error.offset) + 1
        raise _mistake(path, f"on line {line}, {error.problem}.") from error
    if root and not isinstance(root.value, dict):
        raise _mistake(path, 'it is not an object, such as {"port": 9000}.')
    return root.value if root else {}


def _mistake(path: str, problem: str) -> HubbubError:
    return HubbubError(
        "INVALID_SETTING", f"Cannot use {path}: {problem} Correct or remove it.", {"path": path}
    )
