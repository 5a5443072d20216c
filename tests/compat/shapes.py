"""Turning JSON into lines, one a fact, so that an addition never alters an existing line."""

import json
import re

_TYPES = {str: "string", int: "number", float: "number", bool: "boolean"}
_TYPES |= {dict: "object", list: "array"}
# Keys that are data: ids, channels and addresses.
_DATA = re.compile(r"[@#].*|[0-9a-f]{8,}|wss?://.*")


def fields(prefix, value):
    """Yield the path and type of every field. A null says only that the field is there."""
    if isinstance(value, dict):
        for key, inner in value.items():
            path = f"{prefix}.{'*' if _DATA.fullmatch(key) else key}"
            yield path if inner is None else f"{path}: {_TYPES[type(inner)]}"
            yield from fields(path, inner)
    elif isinstance(value, list):
        for inner in value:
            yield from fields(f"{prefix}[]", inner)


def holding(lines):
    """Return `lines` and what they imply: a field with a type is also a field that is there."""
    return {*lines, *(line.partition(": ")[0] for line in lines)}


def schema(prefix, node):
    """Yield the rules of a JSON Schema, without its prose."""
    for key, value in node.items():
        if key == "properties":
            for name, inner in value.items():
                yield f"{prefix}.{name}"
                yield from schema(f"{prefix}.{name}", inner)
            # One line for all, so that a new required field is a change.
            yield f"{prefix} requires {json.dumps(sorted(node.get('required', [])))}"
        elif key in ("anyOf", "oneOf"):
            for inner in value:
                yield from schema(prefix, inner)
        elif key in ("items", "additionalProperties") and isinstance(value, dict):
            yield from schema(f"{prefix}[]", value)
        elif key == "enum":
            yield from (f"{prefix} takes {json.dumps(each)}" for each in value)
        elif key not in ("description", "title", "required", "$defs"):
            yield f"{prefix} {key} {json.dumps(value)}"
