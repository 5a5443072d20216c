"""Reading one setting from a TOML value or from text. A ValueError completes "… must be"."""

import ipaddress
import math
import re
from collections.abc import Callable

from hubbub.protocol import limits

MOTD_CHARACTERS = 4096


def whole(least: int, most: int) -> Callable[[object], int]:
    def parse(value: object) -> int:
        text = str(value).strip().replace("_", "").removesuffix(".0")
        if not (
            text.isascii() and text.isdigit() and len(text) < 19 and least <= int(text) <= most
        ):
            raise ValueError(f"a whole number from {least} to {most}")
        return int(text)

    return parse


def rate(value: object) -> float | str:
    if value is False or str(value).strip().lower() == "off":
        return "off"
    try:
        rate = float(str(value))
    except ValueError:
        rate = math.nan
    if not 0 < rate < math.inf:
        raise ValueError('a number of frames a second above 0, or "off"')
    return int(rate) if rate.is_integer() else rate


def switch(value: object) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "on", "yes", "1", "false", "off", "no", "0"):
        raise ValueError("true or false")
    return word in ("true", "on", "yes", "1")


def seconds(value: object) -> float:
    try:
        seconds = float(str(value))
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= limits.TTL_SECONDS:
        raise ValueError(f"a number of seconds above 0, up to {limits.TTL_SECONDS}")
    return int(seconds) if seconds.is_integer() else seconds


def one_of(*words: str) -> Callable[[object], str]:
    def parse(value: object) -> str:
        word = "off" if value is False else str(value).strip().lower()
        if word not in words:
            raise ValueError(f"one of {', '.join(words)}")
        return word

    return parse


def addresses(value: object) -> str:
    listed = _words(value)
    if not all(re.fullmatch(r"(?i)wss?://[^/\s]+\S*", each) for each in listed):
        raise ValueError("addresses such as wss://hub.example.org:6667")
    return " ".join(listed)


def networks(value: object) -> str:
    try:
        return " ".join(str(ipaddress.ip_network(each, strict=False)) for each in _words(value))
    except ValueError:
        raise ValueError("IP addresses or networks, such as 127.0.0.1 or 10.0.0.0/8") from None


def greeting(value: object) -> str:
    if len(str(value)) > MOTD_CHARACTERS:
        raise ValueError(f"at most {MOTD_CHARACTERS:,} characters")
    return str(value)


def _words(value: object) -> list[str]:
    if isinstance(value, list):
        return [str(each) for each in value]
    return str(value).replace(",", " ").split()


def seconds_or_none(value: object) -> float:
    return 0 if str(value).strip() in ("0", "0.0") else seconds(value)


def switch_or_auto(value: object) -> str:
    return "auto" if str(value).strip().lower() == "auto" else "on" if switch(value) else "off"


def entry_points(value: object) -> str:
    listed = dict.fromkeys(_words(value))
    if not all(re.fullmatch(r"[\w.-]+", each) for each in listed):
        raise ValueError("names of entry points in the group hubbub.escrow")
    return " ".join(listed)


def webhook(value: object) -> str:
    url = str(value).strip()
    if url and not re.fullmatch(r"https?://([\w.-]+|\[[\w:.]+\])(:\d{1,5})?([/?][!-~]*)?", url):
        raise ValueError("an address such as https://escrow.example.org/events, with no user name")
    return url


def days(value: object) -> float:
    try:
        days = float(str(value))
    except ValueError:
        days = math.nan
    if not 0 < days <= 36_500:
        raise ValueError("a number of days up to 36500")
    return int(days) if days.is_integer() else days


def or_off(parse: Callable[[object], object]) -> Callable[[object], object]:
    def parse_or_off(value: object) -> object:
        try:
            return 0 if str(value).strip().lower() in ("off", "false", "0", "0.0") else parse(value)
        except ValueError as error:
            raise ValueError(f'{error}, or "off"') from None

    return parse_or_off


def nats_urls(value: object) -> str:
    listed = value if isinstance(value, list) else str(value).replace(",", " ").split()
    if listed != ["leave"] and not all(re.fullmatch(r"(nats|tls)://\S+", str(u)) for u in listed):
        raise ValueError("addresses such as nats://one.example.org:4222, or leave")
    return " ".join(listed)


def word(value: object) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,32}", str(value)):
        raise ValueError("1 to 32 ASCII letters, digits, '_' or '-'")
    return str(value)
