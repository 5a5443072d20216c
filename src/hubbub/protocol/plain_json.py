"""JSON for the start-up path, through the accelerator that `json` itself uses.

Importing `json` brings in `re` and `enum`, which is a seventh of a hook's time.
"""

from __future__ import annotations

import _json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn


class _Defaults:
    """What the scanner reads from a `json.JSONDecoder`."""

    strict = True
    object_hook = object_pairs_hook = None
    parse_float = parse_constant = float
    parse_int = int


_scan = _json.make_scanner(_Defaults)  # type: ignore[arg-type]


def loads(data: str | bytes) -> Any:
    """Return or raise what `json.loads` would."""
    try:
        text = (data.decode() if isinstance(data, bytes) else data).strip(" \t\r\n")
        value, end = _scan(text, 0)
        if end == len(text):
            return value
    # Before Python 3.12, the scanner's error is a SystemError unless `json` has been imported.
    except (ValueError, StopIteration, SystemError):
        pass
    import json

    return json.loads(data)


def dumps(value: object) -> str:
    """Return compact ASCII. Raises TypeError or ValueError for what JSON cannot hold, NaN too."""
    sort_keys = skip_keys = allow_nan = False
    encode = _json.make_encoder(
        {}, _refuse, _json.encode_basestring_ascii, None, ":", ",", sort_keys, skip_keys, allow_nan
    )
    return "".join(encode(value, 0))


def _refuse(value: object) -> NoReturn:
    raise TypeError(f"Object of type {type(value).__name__} is not JSON serializable")
