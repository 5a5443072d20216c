"""Whether two path patterns can name the same file.

Both are walked at once, as two automata: they overlap if both can reach their ends together.
The same walk serves for a path's names, where `**` is the star, and for a name's characters.
"""

import functools
import re
from collections.abc import Callable, Iterable, Sequence

from hubbub.protocol.errors import HubbubError
from hubbub.protocol.limits import CLAIM_PATHS

# About 35 ms of work. Ordinary patterns part ways within a few steps.
MOST_STEPS = 40_000
_WILDCARD = re.compile(r"[*?]")
_BETWEEN_PIECES = re.compile(r"[*?/]+")
_CHOICE = re.compile(r"\{([^{},]*,[^{}]*)\}")


def patterns(paths: Sequence[str]) -> list[str]:
    """Return the distinct patterns that `paths` stand for, with `{a,b}` spelt out."""
    todo, found = list(reversed(paths)), []
    while todo:
        path = todo.pop()
        if choice := _CHOICE.search(path):
            before, after = path[: choice.start()], path[choice.end() :]
            todo += [before + each + after for each in reversed(choice[1].split(","))]
        else:
            found.append(normal(path))
        if len(todo) + len(found) > CLAIM_PATHS:
            raise HubbubError(
                "LIMIT_REACHED", f"That is over {CLAIM_PATHS} paths. Use a wider glob."
            )
    return list(dict.fromkeys(found))


def normal(path: str) -> str:
    """Return `path` in its one spelling, or refuse one that leaves the project."""
    parts = [part for part in path.split("/") if part not in ("", ".")]
    if path.startswith("/") or ".." in parts:
        raise HubbubError(
            "INVALID_MSG", f"{path!r} is outside the project. Give a path from its top folder."
        )
    if not parts or path.endswith("/"):
        parts.append("**")
    return "/".join(part if part == "**" else re.sub(r"\*+", "*", part) for part in parts)


def _start(pattern: str) -> str:
    """Return the text with which every path that `pattern` names begins."""
    return _WILDCARD.split(pattern, maxsplit=1)[0].rstrip("/")


def _is_plain(pattern: str) -> bool:
    return "*" not in pattern and "?" not in pattern


def _has_in_order(text: str, pieces: Iterable[str]) -> bool:
    position = 0
    for piece in pieces:
        if (found := text.find(piece, position)) < 0:
            return False
        position = found + len(piece)
    return True


class Matcher:
    """Compares patterns, within one allowance of work."""

    def __init__(self) -> None:
        self._steps = 0
        self._pieces = functools.cache(_BETWEEN_PIECES.split)

    def overlapping(self, patterns: Iterable[str], others: Sequence[str]) -> set[str]:
        """Return those of `patterns` that overlap any of `others`."""
        starts = [(_start(each), each) for each in others]
        found = set()
        for one in patterns:
            mine = _start(one)
            near = [each for its, each in starts if its.startswith(mine) or mine.startswith(its)]
            if any(self.overlap(one, each) for each in near):
                found.add(one)
        return found

    def overlap(self, one: str, other: str) -> bool:
        self._step()
        # A plain path may be a folder. A pattern with a star is not, or `*.py` would meet `*.md`.
        if one == other or one.startswith(f"{other}/") or other.startswith(f"{one}/"):
            return True
        path, pattern = (one, other) if _is_plain(one) else (other, one)
        if _is_plain(pattern):
            return False
        # A path that lacks some of a pattern's text needs no walk, and most paths do.
        if _is_plain(path) and not _has_in_order(path, self._pieces(pattern)):
            return False
        self._step()
        mine, theirs = one.split("/"), other.split("/")
        # Most patterns that begin alike differ in the file's own name.
        if "**" not in (mine[-1], theirs[-1]) and not self._names_meet(mine[-1], theirs[-1]):
            return False
        return self._meet(mine, theirs, "**", self._names_meet)

    def _names_meet(self, one: str, other: str) -> bool:
        # A plain name, against one whose only wildcards are stars, needs no walk.
        pattern, name = (other, one) if "*" in other else (one, other)
        if "?" not in pattern and _is_plain(name):
            # No name holds a slash, so one at each end ties the pattern to both.
            return _has_in_order(f"/{name}/", f"/{pattern}/".split("*"))
        return one == other or self._meet(one, other, "*", lambda a, b: a == b or "?" in (a, b))

    def _step(self) -> None:
        self._steps += 1
        if self._steps > MOST_STEPS:
            raise HubbubError(
                "LIMIT_REACHED", "These patterns are too intricate. Use fewer, or simpler ones."
            )

    def _meet(
        self, one: Sequence[str], other: Sequence[str], star: str, same: Callable[[str, str], bool]
    ) -> bool:
        todo, seen = [(0, 0)], {(0, 0)}
        while todo:
            self._step()
            i, j = todo.pop()
            a, b = one[i] if i < len(one) else None, other[j] if j < len(other) else None
            if a is None and b is None:
                return True
            if star in (a, b):
                # Either the star ends here, or it swallows what the other side has next.
                steps = ((a, (i + 1, j)), (b, (i, j + 1)))
                moves = [move for part, move in steps if part is not None]
            elif a is not None and b is not None and same(a, b):
                moves = [(i + 1, j + 1)]
            else:
                continue
            todo += [move for move in moves if move not in seen]
            seen.update(moves)
        return False
