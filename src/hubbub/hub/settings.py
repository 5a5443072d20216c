"""The hub's settings: defaults, then `config.toml`, then the environment, then `--set`."""

import math
import os
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from hubbub.core.commands import Rules
from hubbub.core.directory import did_you_mean, nearest
from hubbub.protocol import limits, signing
from hubbub.protocol.errors import HubbubError


class Setting(NamedTuple):
    default: object
    # Takes a TOML value or text. Raises ValueError that completes "… must be".
    parse: Callable[[object], object]


def _whole(least: int, most: int) -> Callable[[object], int]:
    def parse(value: object) -> int:
        text = str(value).strip().replace("_", "").removesuffix(".0")
        if not (
            text.isascii() and text.isdigit() and len(text) < 19 and least <= int(text) <= most
        ):
            raise ValueError(f"a whole number from {least} to {most}")
        return int(text)

    return parse


def _rate(value: object) -> float | str:
    if value is False or str(value).strip().lower() == "off":
        return "off"
    try:
        rate = float(str(value))
    except ValueError:
        rate = math.nan
    if not 0 < rate < math.inf:
        raise ValueError('a number of frames a second above 0, or "off"')
    return int(rate) if rate.is_integer() else rate


def _switch(value: object) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "on", "yes", "1", "false", "off", "no", "0"):
        raise ValueError("true or false")
    return word in ("true", "on", "yes", "1")


def _seconds(value: object) -> float:
    try:
        seconds = float(str(value))
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= limits.TTL_SECONDS:
        raise ValueError(f"a number of seconds above 0, up to {limits.TTL_SECONDS}")
    return int(seconds) if seconds.is_integer() else seconds


def _one_of(*words: str) -> Callable[[object], str]:
    def parse(value: object) -> str:
        word = "off" if value is False else str(value).strip().lower()
        if word not in words:
            raise ValueError(f"one of {', '.join(words)}")
        return word

    return parse


def _addresses(value: object) -> str:
    listed = value if isinstance(value, list) else str(value).replace(",", " ").split()
    if not all(re.fullmatch(r"(?i)wss?://[^/\s]+\S*", str(each)) for each in listed):
        raise ValueError("addresses such as wss://hub.example.org:6667")
    return " ".join(listed)


_RULES = Rules()
SETTINGS = {
    "limits.rate": Setting(20, _rate),
    "limits.message_bytes": Setting(_RULES.message_bytes, _whole(1, limits.MOST_MESSAGE_BYTES)),
    "limits.attachment_bytes": Setting(
        _RULES.attachment_bytes, _whole(0, limits.MOST_ATTACHMENT_BYTES)
    ),
    "limits.mailbox": Setting(_RULES.mailbox, _whole(1, 1_000_000)),
    "limits.undelivered": Setting(_RULES.undelivered, _whole(1, 1_000_000)),
    "channels.replay": Setting(_RULES.replay, _whole(0, limits.PAGE_MESSAGES)),
    "allowlist.mode": Setting(_RULES.allowlist, _one_of("off", "open", "strict")),
    "auth.challenge_timeout": Setting(_RULES.challenge_timeout, _seconds),
    "auth.verify_timeout": Setting(_RULES.verify_timeout, _seconds),
    "admin.key": Setting("", str),
    "hub.url": Setting("", _addresses),
    "wake.enabled": Setting(_RULES.wake, _switch),
    "brakes.wakes": Setting(_RULES.wakes, _whole(1, 10_000)),
    "brakes.continuations": Setting(_RULES.continuations, _whole(0, 10_000)),
    "brakes.exchange": Setting(_RULES.exchange, _whole(2, 10_000)),
    "brakes.exchange_seconds": Setting(_RULES.exchange_seconds, _whole(1, 86_400)),
    "team.idle": Setting(_RULES.idle, _whole(1, limits.TTL_SECONDS)),
}


class Settings:
    def __init__(self, values: dict[str, Any]) -> None:
        self.admin_key: str = values["admin.key"]
        # As they are shown.
        self.values = values | {"admin.key": "(set)" if self.admin_key else ""}
        self.addresses = [signing.address_of(url) for url in values["hub.url"].split()]
        self.rate: float | None = None if values["limits.rate"] == "off" else values["limits.rate"]
        # A rule is named by the last word of its key, or a switch or mode by its section.
        by_last_word = {
            re.sub(r"\.(enabled|mode)$", "", key).rpartition(".")[2]: value
            for key, value in values.items()
        }
        self.rules = Rules(**{name: by_last_word[name] for name in Rules.__struct_fields__})
        self.frame_bytes = limits.frame_bytes(self.rules.message_bytes, self.rules.attachment_bytes)


def load(config_path: str, overrides: Mapping[str, str]) -> Settings:
    """Return the settings in force, or raise INVALID_SETTING naming the key and where it stands."""
    values = {key: setting.default for key, setting in SETTINGS.items()}
    for key, value in _flatten(_read_config(config_path)):
        values[key] = _parse(key, value, config_path)
    for key in SETTINGS:
        variable = "HUBBUB_" + key.upper().replace(".", "_")
        if text := os.environ.get(variable):
            values[key] = _parse(key, text, f"the variable {variable}")
    for key, text in overrides.items():
        values[key] = _parse(key, text, "--set")
    return Settings(values)


def _parse(key: str, value: object, source: str) -> object:
    if key not in SETTINGS:
        near = [each for each in SETTINGS if each.endswith(f".{key}")]
        hint = did_you_mean(near or nearest(key, list(SETTINGS))[:1])
        problem = f"{key} is not a setting.{hint} The settings are {', '.join(SETTINGS)}."
    else:
        try:
            return SETTINGS[key].parse(value)
        except ValueError as error:
            problem = f"{key} must be {error}, not {value!r:.80}."
    raise HubbubError("INVALID_SETTING", f"In {source}: {problem}", {"key": key, "source": source})


def _read_config(path: str) -> dict[str, object]:
    if not os.path.lexists(path):
        return {}
    # Most homes have no config.toml, and the parser would slow each of their first commands.
    from hubbub.local.toml_file import read_toml

    return read_toml(path)


def _flatten(table: dict[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in table.items():
        if isinstance(value, dict) and not prefix:
            yield from _flatten(value, f"{key}.")
        else:
            yield prefix + key, value
