"""Numbers, durations, sizes, dates and switches, as people and models type them.

Flags, settings, variables and tools all read them here. Each reader takes text, or a value from
TOML or JSON, and returns None for what it cannot be sure of. `doubt` then says why.
"""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from datetime import datetime

LONGEST = 400
DAY = 86_400
YES, NO = ("1", "true", "yes", "on"), ("0", "false", "no", "off")
_NOTHING = (*NO, "", "none", "null", "nil", "undefined", "unset", "disabled", "n/a", '""', "''")
_SECONDS = {
    **dict.fromkeys(("ms", "msec", "millisecond", "milliseconds"), 0.001),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), DAY),
    **dict.fromkeys(("w", "wk", "week", "weeks"), 7 * DAY),
}
_BYTES = {
    **dict.fromkeys(("", "b", "byte", "bytes"), 1),
    **{f"{prefix}b": 1000**power for power, prefix in enumerate("kmgt", 1)},
    **{f"{prefix}ib": 1024**power for power, prefix in enumerate("kmgt", 1)},
}
_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august", "september"),
    *("october", "november", "december"),
)
# One comma may be a decimal point. Two or more can only mark thousands.
_NUMBER = r"\+?(?:\d{1,3}(?:,\d{3}){2,}|(?:\d+(?:_\d+)*(?:\.\d*)?|\.\d+)(?:e[+-]?\d{1,3})?)"
_CAPITAL_M = r"\d ?M(?![A-Za-z])"
_DOUBTS = {
    r"\b\d\d?[/.-]\d\d?[/.-]\d": "the day and the month could be either way round",
    r"\d,\d": "a comma can mark decimals or thousands",
    _CAPITAL_M: "M can be minutes, months, MB or MiB",
    r"(?i)\d ?[kgt]$": "it can count in 1000s (kB, GB) or in 1024s (KiB, GiB)",
    r"(?i)\d ?(mo|months?|y|yrs?|years?)\b": "months and years differ in length, so give days",
    r"^\d+:\d\d$": "it can be hours and minutes, or minutes and seconds",
}


def doubt(value: object) -> str:
    """Return a sentence to append to a refusal, with a space before it, if `value` is ambiguous."""
    text = _text(value)
    reasons = (why for pattern, why in _DOUBTS.items() if re.search(pattern, text))
    return next((f" It is ambiguous: {why}." for why in reasons), "")


def switch(value: object) -> bool | None:
    word = _text(value).lower()
    return word in YES if word in YES + NO else None


def means_nothing(value: object) -> bool:
    """Whether this is how a person, or a script with nothing to put there, leaves a value out."""
    return value == [] or str(value).strip().lower() in _NOTHING


def number(value: object) -> float | None:
    """Return a finite number from 0 up, as an int if it is whole."""
    text = _text(value).lower()
    return _tidy(float(text.replace(",", ""))) if re.fullmatch(_NUMBER, text, re.ASCII) else None


def whole(value: object) -> int | None:
    found = number(value)
    return found if isinstance(found, int) else None


def duration(value: object, unit: float = 1) -> float | None:
    """Return a length such as `90`, `1h30m` or `2 days`, in units of `unit` seconds.

    A number alone is in those units already.
    """
    if (bare := number(value)) is not None:
        return bare
    text = _text(value)
    # Text, then the number and the word of each term with the text that follows it.
    parts = re.split(r"([\d.,_+]+) ?([a-z]+) ?", text.lower())
    if len(parts) == 1 or any(parts[::3]) or re.search(_CAPITAL_M, text):
        return None
    total, larger = 0.0, float("inf")
    for digits, word in zip(parts[1::3], parts[2::3], strict=True):
        count, seconds = number(digits), _SECONDS.get(word)
        if count is None or seconds is None or seconds >= larger:
            return None
        total, larger = total + float(count) * seconds, seconds
    return _tidy(_rounded(total / unit))


def size(value: object) -> int | None:
    """Return the bytes in `2048`, `2MB` (2,000,000) or `1.5 MiB` (1,572,864)."""
    found = re.fullmatch(r"(.*?) ?([a-z]*)", _text(value).lower())
    if not found or found[2] not in _BYTES or (count := number(found[1])) is None:
        return None
    return whole(_rounded(float(count) * _BYTES[found[2]]))


def moment(value: object, now: datetime) -> datetime | None:
    """Return a date, a date and time, or the time a duration ago. The default zone is the local."""
    # Here, since most commands read no date.
    from datetime import datetime, timedelta

    text = _text(value)
    try:
        if (days := {"today": 0, "yesterday": 1}.get(text.lower())) is not None:
            day = now.astimezone().date() - timedelta(days)
            return datetime(day.year, day.month, day.day).astimezone()
        length = text.removesuffix(" ago")
        if number(length) is None and (seconds := duration(length)) is not None:
            return now - timedelta(seconds=seconds)
        return datetime.fromisoformat(_as_iso(text.upper())).astimezone()
    except (ValueError, OverflowError, OSError):
        return None


def _as_iso(text: str) -> str:
    """Respell a date whose order is beyond doubt. Anything else comes back as it is."""
    text = re.sub(r" ?(Z|UTC)$", "+00:00", text)
    found = re.fullmatch(r"(\w+)[ /.-](\w+),?[ /.-](\d+)(?:,?[ T](\d\d?)(:.*))?", text, re.ASCII)
    if not found:
        return text
    first, second, third, hour, rest = found.groups()
    if len(first) == 4 and first.isdigit():
        year, month, day = first, second, third
    elif first.isalpha() or (second.isdigit() and int(second) > 12):
        month, day, year = first, second, third
    elif second.isalpha() or int(first) > 12 or int(first) == int(second):
        day, month, year = first, second, third
    else:
        return text
    for place, name in enumerate(_MONTHS, 1):
        if len(month) >= 3 and name.startswith(month.lower()):
            month = str(place)
    clock = f"T{hour:0>2}{rest}" if hour else ""
    return f"{year}-{month:0>2}-{day:0>2}{clock}"


def _text(value: object) -> str:
    text = str(value)
    return " ".join(text.split()) if len(text) <= LONGEST else ""


def _rounded(product: float) -> float:
    """Drop the error of binary fractions, by which 1.1 hours is not quite 3,960 seconds."""
    return float(f"{product:.15g}")


def _tidy(found: float) -> float | None:
    if found == float("inf"):
        return None
    return int(found) if found.is_integer() else found
