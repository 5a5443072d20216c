"""JavaScript's spelling of numbers and JSON, which is what agentchat's signatures cover."""

import json
import math
import re

_LONE_SURROGATE = re.compile(r"[\ud800-\udfff]")
_ARRAY_INDEX = re.compile(r"0|[1-9][0-9]{0,9}")


def number(value: float) -> str:
    """Spell a number as `String(value)` does."""
    # Through text, because float() refuses an integer that JavaScript reads as Infinity.
    value = float(str(value))
    if value < 0:
        return "-" + number(-value)
    if value in (0, math.inf):
        return "Infinity" if value else "0"
    mantissa, _, exponent = repr(value).partition("e")
    whole, _, fraction = mantissa.partition(".")
    digits = (whole + fraction).lstrip("0")
    point = len(digits) - len(fraction) + int(exponent or 0)
    digits = digits.rstrip("0")
    if not -6 < point <= 21:
        return f"{digits[0]}.{digits[1:]}".rstrip(".") + f"e{point - 1:+d}"
    if point <= 0:
        return "0." + "0" * -point + digits
    return f"{digits[:point].ljust(point, '0')}.{digits[point:]}".rstrip(".")


def stringify(value: object, *, sort_keys: bool = False) -> str:
    """Spell parsed JSON as `JSON.stringify` does, or with the keys of every object sorted."""
    if isinstance(value, str):
        quoted = json.dumps(paired(value), ensure_ascii=False)
        return _LONE_SURROGATE.sub(lambda lone: f"\\u{ord(lone[0]):04x}", quoted)
    if isinstance(value, dict):
        keys = sorted(value, key=_units) if sort_keys else sorted(value, key=_index)
        members = (f"{stringify(key)}:{stringify(value[key], sort_keys=sort_keys)}" for key in keys)
        return "{" + ",".join(members) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(stringify(each, sort_keys=sort_keys) for each in value) + "]"
    if isinstance(value, int | float) and not isinstance(value, bool):
        text = number(value)
        return "null" if text.endswith("Infinity") else text
    return json.dumps(value)


def paired(text: str) -> str:
    """Join the halves of surrogate pairs that were split, and leave lone ones as they are."""
    return text if text.isascii() else _units(text).decode("utf-16-be", "surrogatepass")


def utf8(text: str) -> bytes:
    """Encode for signing or hashing, with U+FFFD for a lone surrogate."""
    return _LONE_SURROGATE.sub("\ufffd", paired(text)).encode()


def length(text: str) -> int:
    return len(_units(text)) // 2


def rounded(value: float) -> int:
    """Round halves up, as `Math.round` does."""
    below = math.floor(value)
    return below + (value - below >= 0.5)


def _units(text: str) -> bytes:
    return text.encode("utf-16-be", "surrogatepass")


def _index(key: str) -> int:
    """Sort array indices first, and leave the other keys in their order."""
    return min(int(key), 2**32 - 1) if _ARRAY_INDEX.fullmatch(key) else 2**32 - 1
