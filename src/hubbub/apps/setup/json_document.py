"""Editing JSON in place. Whatever an edit does not name keeps every character.

Removing a member undoes adding it exactly, with one exception: the blanks inside a container that
was empty, or the `null` that stood in its place. `vacancy` and `restore` let the caller keep those.
"""

import json
import re
from typing import Any

from hubbub.apps.setup.json_syntax import COMMENT, Malformed, Member, Node, parse, skip_gap

Path = tuple[str | int, ...]

KINDS: dict[type, str] = {dict: "an object, {…}", list: "a list, […]"}
_NEWLINE = re.compile(r"\r\n|\n|\r")
_REST_OF_LINE = re.compile(r"(?:[ \t]|/\*(?:(?!\*/)[^\r\n])*\*/)*(?://[^\r\n]*)?(?=[\r\n])")
_BLANK_TO_LINE_END = re.compile(r"[ \t]*[\r\n]")


class JsonDocument:
    """A text whose top value is an object. Raises Malformed, here and in `get`."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._root = parse(text)
        self._newline = found[0] if (found := _NEWLINE.search(text)) else "\n"
        self._step = "  "
        self.get((), dict)
        if self._root and self._root.members:
            first = self._root.members[0].start
            self._step = self._margin(first) if self._starts_line(first) else self._step

    def get(self, path: Path, kind: type = object) -> Any:
        """Return the value at `path`, which must be of this kind, or None for none or `null`."""
        node = self._find(path)
        if node is not None and node.value is not None and not isinstance(node.value, kind):
            raise _wrong_shape(path, kind, node)
        return node and node.value

    def put(self, path: Path, value: object) -> None:
        """Set a value, and make the objects above it. An index past a list's end appends."""
        if node := self._find(path):
            if node.value != value:
                spread = node.value is None or _NEWLINE.search(self.text, node.start, node.end)
                margin = self._margin(node.start) if spread else None
                self._splice((node.start, node.end, self._render(value, margin)))
        elif not path:
            lead = self._newline if self.text and self.text[-1] not in "\r\n" else ""
            end = len(self.text)
            self._splice((end, end, lead + self._render(value, "") + self._newline))
        elif (parent := self._find(path[:-1])) and parent.value is not None:
            self._append(parent, path[-1], value)
        else:
            self.put(path[:-1], {path[-1]: value} if isinstance(path[-1], str) else [value])

    def remove(self, path: Path) -> None:
        parent = self._find(path[:-1])
        if parent is None or (member := _member(parent, path[-1])) is None:
            return
        end = member.node.end
        cuts = []
        if member.comma == end:
            end += 1
        elif member.comma is not None:
            cuts.append((member.comma, member.comma + 1, ""))
        elif len(parent.members) > 1:
            comma = parent.members[-2].comma
            assert comma is not None
            cuts.append((comma, comma + 1, ""))
        earlier = [other.node.end for other in parent.members if other.start < member.start]
        start = self._start_of_lead(max(earlier, default=parent.start), member.start, end)
        self._splice((start, end, ""), *cuts)

    def vacancy(self, path: Path) -> str | None:
        """Return the text of the container at `path` if it is empty. The top one's is all text."""
        node = self._find(path)
        if node is None:
            return None if path else self.text
        if node.value not in ({}, [], None):
            return None
        return self.text[node.start : node.end] if path else self.text

    def restore(self, path: Path, vacancy: str) -> None:
        """Give an empty container its earlier text, unless its comments have changed since."""
        now, node = self.vacancy(path), self._find(path)
        if now is None or node is None or _comments(now) != _comments(vacancy):
            return
        self._splice((node.start, node.end, vacancy) if path else (0, len(self.text), vacancy))

    def is_bare(self, path: Path) -> bool:
        """Whether the container at `path` has neither members nor comments."""
        vacancy = self.vacancy(path)
        return vacancy is not None and not _comments(vacancy)

    def _find(self, path: Path) -> Node | None:
        node = self._root
        for depth, key in enumerate(path):
            if node is None or node.value is None:
                return None
            kind = dict if isinstance(key, str) else list
            if not isinstance(node.value, kind):
                raise _wrong_shape(path[:depth], kind, node)
            member = _member(node, key)
            node = member.node if member else None
        return node

    def _append(self, parent: Node, key: str | int, value: object) -> None:
        label = f"{json.dumps(key)}: " if isinstance(key, str) else ""
        if not parent.members:
            self._fill(parent, label, value)
            return
        last = parent.members[-1]
        end = last.node.end if last.comma is None else last.comma + 1
        if self._starts_line(last.start):
            margin = self._margin(last.start)
            added = self._newline + margin + label + self._render(value, margin)
            # A comment at the end of the line stays with the member that it is about.
            place = rest.end() if (rest := _REST_OF_LINE.match(self.text, end)) else end
        else:
            added, place = " " + label + self._render(value, None), end
        if last.comma is not None:
            self._splice((place, place, added + ","))
        else:
            self._splice((end, place, "," + self.text[end:place] + added))

    def _fill(self, parent: Node, label: str, value: object) -> None:
        outer = self._margin(parent.start)
        margin = outer + self._step
        place = len(self.text[: parent.end - 1].rstrip(" \t\r\n"))
        added = self._newline + margin + label + self._render(value, margin)
        self._splice((place, parent.end - 1, added + self._newline + outer))

    def _start_of_lead(self, gap_start: int, start: int, end: int) -> int:
        """Return where the blanks begin that go with the member between `start` and `end`."""
        lead = len(self.text[:start].rstrip(" \t"))
        if not self._starts_line(start):
            return lead
        line_end = lead - (2 if self.text.endswith("\r\n", 0, lead) else 1)
        if _BLANK_TO_LINE_END.match(self.text, end):
            return line_end
        # What follows on this line must not be joined to a comment on the line above.
        closes = self.text[skip_gap(self.text, end)] in "]}"
        comments = COMMENT.finditer(self.text, gap_start, line_end)
        is_open = any(found[0][1] == "/" and found.end() == line_end for found in comments)
        return line_end if closes and not is_open else start

    def _line_start(self, position: int) -> int:
        return max(self.text.rfind(mark, 0, position) for mark in "\r\n") + 1

    def _starts_line(self, position: int) -> bool:
        return not self.text[self._line_start(position) : position].strip(" \t")

    def _margin(self, position: int) -> str:
        line = self.text[self._line_start(position) : position]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _render(self, value: object, margin: str | None) -> str:
        """Spread a value over lines that begin with `margin`, or without one keep it to a line."""
        if margin is None:
            return json.dumps(value)
        return json.dumps(value, indent=self._step).replace("\n", self._newline + margin)

    def _splice(self, *edits: tuple[int, int, str]) -> None:
        for start, end, new in sorted(edits, reverse=True):
            self.text = self.text[:start] + new + self.text[end:]
        self._root = parse(self.text)


def _member(parent: Node, key: str | int) -> Member | None:
    # Of two properties with one name, the hosts read the later.
    return next((member for member in reversed(parent.members) if member.key == key), None)


def _comments(vacancy: str) -> str:
    return re.sub(r"[\s{}\[\]]|null", "", vacancy)


def _wrong_shape(path: Path, kind: type, node: Node) -> Malformed:
    name = f"`{'.'.join(map(str, path))}`" if path else "the top value"
    return Malformed(f"{name} must be {KINDS[kind]}", node.start)
