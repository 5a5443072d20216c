"""~/.ai-talk/config.json: the defaults of the five scripts."""

from __future__ import annotations

import json
import os

from hubbub.apps.ai_talk import folders
from hubbub.apps.cli.command import suggestion
from hubbub.local.files import decode_settings
from hubbub.protocol.errors import HubbubError

MOST_BYTES = 64 * 1024


class Rule:
    def __init__(self, what: str, least: float, most: float, whole: bool = True) -> None:
        self._what, self._least, self._most = what, least, most
        self._types = (int,) if whole else (int, float)

    def allows(self, value: float) -> bool:
        return type(value) in self._types and self._least <= value <= self._most

    def __str__(self) -> str:
        return f"{self._what} from {self._least} to {self._most}"


PORT = Rule("a port", 1025, 65535)
SECONDS = Rule("a number of seconds", 0.001, 86400, whole=False)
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
    try:
        given = json.loads(decode_settings(data).strip("\ufeff\x1a \t\n") or "{}")
    except (ValueError, RecursionError) as error:
        raise _mistake(path, f"it is not JSON ({error}).") from error
    if not isinstance(given, dict):
        raise _mistake(path, 'it is not an object, such as {"port": 9000}.')
    for key, value in given.items():
        if key not in RULES:
            hint = suggestion(key, list(RULES)) or f" The keys are {', '.join(RULES)}."
            raise _mistake(path, f"{key[:64]!r} is not a key.{hint}")
        if not RULES[key].allows(value):
            raise _mistake(path, f"{key!r} must be {RULES[key]}, without quotes.")
    return Config(**given)


def _mistake(path: str, problem: str) -> HubbubError:
    return HubbubError(
        "INVALID_SETTING", f"Cannot use {path}: {problem} Correct or remove it.", {"path": path}
    )
