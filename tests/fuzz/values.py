"""Changing lines of JSON so that they stay JSON. Changed bytes seldom get past the decoder."""

import json

import msgspec

from hubbub.protocol.dialects import NATIVE_REQUESTS, STOCK_REQUESTS

_FIELDS = {}
for _request in (*NATIVE_REQUESTS, *STOCK_REQUESTS):
    _FIELDS.setdefault(_request.__struct_config__.tag, []).extend(
        each.encode_name for each in msgspec.structs.fields(_request)
    )
_TEXTS = (
    *("", " ", "al", "ben", "@ben", "#c", "#", "*", "m1", "m2", "m0", "m" + "9" * 30, "a/../b"),
    *("\0", "\ud83d", "\u00b2", "\u0130", "\u2028", '"', "%", "[", "x" * 300, "AA==", "a OR"),
)
_NUMBERS = (0, -1, 2, 0.001, 2**31, 2**53, 2**63 - 1, 2**63, -(2**63) - 1, 10**400, 1e308)
_ANY = (*_TEXTS, *_NUMBERS, None, True, False, [], {}, [[]], [None], ["m1", "m1"], {"a": {}})


def with_another_value(data, chance):
    """Change or add a value in one line. Return None if that line is no JSON object."""
    lines = data.split(b"\n")
    at = chance.randrange(len(lines))
    try:
        root = json.loads(lines[at])
        if not (isinstance(root, dict) and root):
            return None
        _change(root, chance)
        lines[at] = json.dumps(root).encode()
    except (ValueError, RecursionError):
        return None
    return b"\n".join(lines)


def _change(node, chance):
    if isinstance(node, dict):
        key = chance.choice([*node, *_FIELDS.get(str(node.get("type")), ())])
        old = node.get(key)
    else:
        old = node[key := chance.randrange(len(node))]
    if old and isinstance(old, (dict, list)) and chance.random() < 0.8:
        _change(old, chance)
    else:
        alike = {str: _TEXTS, int: _NUMBERS, float: _NUMBERS}.get(type(old), _ANY)
        node[key] = chance.choice(chance.choice((alike, alike, _ANY)))
