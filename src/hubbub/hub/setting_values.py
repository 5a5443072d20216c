"""Reading one setting from a TOML value or from text. A ValueError completes "… must be"."""

import ipaddress
import re
from collections.abc import Callable

from hubbub.local import values
from hubbub.protocol import limits

MOTD_CHARACTERS = 4096
SECRET_CHARACTERS = 8
_STOCK_SECRET = re.compile(
    r"(admin|secret|password|passw0rd|key|token|hubbub|changeme|default|qwerty|your|my|here)+\d{0,4}"
)
# What is left of a template or a variable that nothing filled in.
_PLACEHOLDER = re.compile(r"\$[A-Z_]+|\$[{(].*[})]|\{\{.*\}\}|<.*>|%[A-Z_]+%")
_RUNS = ("01234567890123456789", "abcdefghijklmnopqrstuvwxyz", "qwertyuiopasdfghjklzxcvbnm")


def whole(
    least: int,
    most: int,
    reader: Callable[[object], float | None] = values.number,
    examples: str = "",
) -> Callable[[object], int]:
    def parse(value: object) -> int:
        if not isinstance(number := reader(value), int) or not least <= number <= most:
            raise ValueError(f"a whole number from {least} to {most}{examples}")
        return number

    return parse


def size(least: int, most: int) -> Callable[[object], int]:
    return whole(least, most, values.size, ' (bytes, or a size such as "2MB" or "1MiB")')


def whole_seconds(least: int, most: int) -> Callable[[object], int]:
    return whole(least, most, values.duration, ' (seconds, or a length of time such as "5m")')


def milliseconds(least: int, most: int) -> Callable[[object], int]:
    examples = ' (milliseconds, or a length of time such as "2s")'
    return whole(least, most, lambda value: values.duration(value, 0.001), examples)


def rate(value: object) -> float | str:
    if value is False or str(value).strip().lower() == "off":
        return "off"
    if not (rate := values.number(value)):
        raise ValueError('a number of frames a second above 0, or "off"')
    return rate


def switch(value: object) -> bool:
    if (is_on := values.switch(value)) is None:
        raise ValueError("true or false")
    return is_on


def seconds(value: object) -> float:
    if not (seconds := values.duration(value)) or seconds > limits.TTL_SECONDS:
        raise ValueError(
            f'a number of seconds above 0, up to {limits.TTL_SECONDS} (or a length such as "5m")'
        )
    return seconds


def secret(value: object) -> str:
    # What TOML holds as `true` or as a list is no secret that anybody chose.
    return "true" if isinstance(value, (bool, list, dict)) else str(value)


def is_guessable(secret: str) -> bool:
    word = re.sub(r"[\W_]", "", secret.lower())
    return (
        len(secret) < SECRET_CHARACTERS
        or len(set(secret)) < 4
        or bool(_STOCK_SECRET.fullmatch(word) or _PLACEHOLDER.fullmatch(secret))
        or (len(word) > 3 and any(word in run for run in _RUNS))
    )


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
    return 0 if values.duration(value) == 0 or values.means_nothing(value) else seconds(value)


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
    if not (days := values.duration(value, values.DAY)) or days > 36_500:
        raise ValueError('a number of days up to 36500 (or a length such as "12h")')
    return days


def or_off(parse: Callable[[object], object]) -> Callable[[object], object]:
    def parse_or_off(value: object) -> object:
        try:
            is_zero = 0 in (values.duration(value), values.size(value))
            return 0 if is_zero or values.means_nothing(value) else parse(value)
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
