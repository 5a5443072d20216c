"""Reading a TOML file that a person wrote. Import this only once there is such a file."""

import re
import sys
from collections.abc import Callable
from typing import Any

from hubbub.local.bad_bytes import stray_byte
from hubbub.local.files import decode_settings
from hubbub.protocol.errors import HubbubError

if sys.version_info >= (3, 11):
    import tomllib
else:  # pragma: no cover
    import tomli as tomllib

MOST_BYTES = 64 * 1024
# The ends are optional so that an unclosed string is scanned only once.
_STRING_OR_COMMENT = re.compile(
    r"""("{3}(?:\\.|[^\\])*?(?:"{3,5}|\\?\Z)|'{3}.*?(?:'{3,5}|\Z)"""
    r"""|"(?:\\.|[^"\\\n])*"?|'[^'\n]*'?)|#[^\n]*""",
    re.DOTALL,
)


def read_toml(path: str, warn: Callable[[str], None] = lambda problem: None) -> dict[str, Any]:
    """Return the file's table, or raise INVALID_SETTING saying where it is wrong."""
    try:
        with open(path, "rb") as file:
            data = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise invalid(path, f"it cannot be read ({error.strerror})") from error
    if len(data) > MOST_BYTES:
        raise invalid(path, f"it is larger than {MOST_BYTES:,} bytes")
    text = decode_settings(data)
    try:
        table = tomllib.loads(text)
    except RecursionError:
        raise invalid(path, "it nests too deeply") from None
    except ValueError as error:
        raise invalid(path, _with_its_line(str(error), text)) from error
    if warning := stray_byte(path, data, lambda each: _STRING_OR_COMMENT.sub(r"\1", each)):
        warn(warning)
    return table


def line_of(path: str, *keys: str) -> int:
    """Return the line of a nested key, or of as much of it as is there. The parser keeps none."""
    try:
        with open(path, "rb") as file:
            text = decode_settings(file.read(MOST_BYTES))
    except OSError:
        return 1
    position = 0
    for key in keys:
        pattern = re.compile(rf"""(?im)^[ \t\[]*["']?{re.escape(key)}["']?[ \t]*[\].=]""")
        if found := pattern.search(text, position):
            position = found.end()
    return text.count("\n", 0, position) + 1


def invalid(path: str, problem: str) -> HubbubError:
    return HubbubError(
        "INVALID_SETTING", f"Cannot use {path}: {problem}. Fix it or remove it.", {"file": path}
    )


def _with_its_line(problem: str, text: str) -> str:
    """Quote the line that the parser points at, since that shows the key."""
    lines = text.rstrip("\n").split("\n")
    problem = problem.replace("end of document", f"line {len(lines)}")
    number = re.search(r"\(at line (\d+)", problem)
    line = lines[min(int(number[1]), len(lines)) - 1] if number else None
    return problem if line is None else f"{problem}. The line is {line!r:.120}"
