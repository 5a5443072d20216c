"""JSON with comments and trailing commas, parsed so that each value knows its place in the text."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from typing import Any

MOST_DEPTH = 200
CLOSERS = {"{": "}", "[": "]"}
COMMENT = re.compile(r"//[^\r\n]*|/\*.*?\*/", re.DOTALL)

_GAP = re.compile(rf"(?:[ \t\r\n]+|{COMMENT.pattern})*", re.DOTALL)
_SCALARS = json.JSONDecoder()


class Malformed(Exception):
    """The text is wrong at `offset`. `problem` never quotes it, since it may hold secrets."""

    def __init__(self, problem: str, offset: int) -> None:
        super().__init__(problem, offset)
        self.problem = problem
        self.offset = offset


@dataclass(slots=True)
class Node:
    value: Any
    start: int
    end: int
    members: list[Member] = field(default_factory=list)


@dataclass(slots=True)
class Member:
    """A property or an element. It starts at its key, and `comma` is the one that follows it."""

    key: str | int
    start: int
    node: Node
    comma: int | None


def parse(text: str) -> Node | None:
    """Return the top value, or None for a text of only blanks and comments. Raises Malformed."""
    start = skip_gap(text, 0)
    if start == len(text):
        return None
    root = _value(text, start, 0)
    if (rest := skip_gap(text, root.end)) < len(text):
        raise _expected("the end of the file", text, rest)
    return root


def skip_gap(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    assert gap is not None
    return gap.end()


def _value(text: str, start: int, depth: int) -> Node:
    if text[start : start + 1] in CLOSERS:
        return _container(text, start, depth)
    try:
        value, end = _SCALARS.raw_decode(text, start)
    except json.JSONDecodeError as error:
        if text.startswith('"', start):
            problem = "a string is not closed, or has a backslash that should be doubled"
            raise Malformed(problem, error.pos) from None
        raise _expected("a value", text, start) from None
    except ValueError:
        raise Malformed("a number is too long", start) from None
    return Node(value, start, end)


def _container(text: str, start: int, depth: int) -> Node:
    if depth > MOST_DEPTH:
        raise Malformed("it nests too deeply", start)
    closer = CLOSERS[text[start]]
    members: list[Member] = []
    position = skip_gap(text, start + 1)
    while not text.startswith(closer, position):
        if members and members[-1].comma is None:
            raise _expected(f"a comma or {closer}", text, position)
        key, value_start = _key(text, position) if closer == "}" else (len(members), position)
        node = _value(text, value_start, depth + 1)
        after = skip_gap(text, node.end)
        comma = after if text.startswith(",", after) else None
        members.append(Member(key, position, node, comma))
        position = after if comma is None else skip_gap(text, after + 1)
    values = {member.key: member.node.value for member in members}
    return Node(values if closer == "}" else list(values.values()), start, position + 1, members)


def _key(text: str, start: int) -> tuple[str, int]:
    """Return a property's name and where its value starts."""
    if not text.startswith('"', start):
        raise _expected("a name in double quotes", text, start)
    name = _value(text, start, 0)
    colon = skip_gap(text, name.end)
    if not text.startswith(":", colon):
        raise _expected("a colon", text, colon)
    return name.value, skip_gap(text, colon + 1)


def _expected(what: str, text: str, position: int) -> Malformed:
    if text.startswith("/*", position):
        return Malformed("a comment is not closed", position)
    if position == len(text):
        return Malformed(f"the file ends where {what} should be", position)
    return Malformed(f"expected {what}", position)
