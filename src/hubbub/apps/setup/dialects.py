"""The forms of a file that set-up can edit but a host cannot read. Some hosts skip it silently."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from hubbub.apps.setup.host_settings import HostSettings
from hubbub.apps.setup.json_syntax import COMMENT, Node, parse, skip_gap
from hubbub.apps.setup.places import shortened
from hubbub.apps.setup.settings_file import SettingsFile

COMMENTS, COMMAS, NOT_A_NUMBER = "a comment", "a trailing comma", "NaN or Infinity"
MARK, STRAY = "a byte-order mark", "a byte that is not UTF-8"
UTF16_LE, WIDE = "the encoding UTF-16", "an encoding other than UTF-8"
TWICE = "a repeated name"


class Dialect(NamedTuple):
    """What a host takes in one file, beyond strict JSON or TOML in UTF-8."""

    takes: set[str]
    # Patterns of the keys at which `null` makes the host drop the file. "" is the top value.
    never_null: tuple[str, ...] = ()
    # The only names that the top object may have.
    only_names: tuple[str, ...] | None = None


DIALECTS = {
    ("claude", "settings.json"): Dialect(
        {MARK, UTF16_LE, STRAY, TWICE}, ("", "env", "permissions", "permissions.allow")
    ),
    ("claude", ".claude.json"): Dialect({MARK, STRAY, TWICE}),
    ("codex", "config.toml"): Dialect({MARK}),
    ("codex", "hooks.json"): Dialect(set(), ("", "hooks", "hooks.*"), ("description", "hooks")),
    ("gemini", "settings.json"): Dialect({COMMENTS, STRAY, TWICE}, ("",)),
}

_TOKEN = re.compile(rf'"(?:[^"\\]|\\.)*"|{COMMENT.pattern}|,(?!\s*")|NaN|Infinity', re.DOTALL)
# `SettingsFile` keeps a byte that it cannot decode as one of these.
_UNDECODED = re.compile("[\udc80-\udcff]")


def unreadable(settings: HostSettings) -> list[str]:
    """Return a sentence for each of the host's files, as found, that the host will not load."""
    place, sentences = settings.place, []
    for file in settings.files:
        dialect = DIALECTS[place.name, os.path.basename(file.path)]
        for form, offset in _forms(file, dialect):
            if form not in dialect.takes:
                line = (file.original or "").count("\n", 0, offset) + 1
                where = f"{shortened(file.path)}, which has {form} at line {line}"
                sentences.append(f"{place.title} cannot read {where}")
                break
    return sentences


def _forms(file: SettingsFile, dialect: Dialect) -> Iterator[tuple[str, int]]:
    text = file.original or ""
    if file.encoding != "utf-8":
        yield UTF16_LE if file.encoding == "utf-16-le" else WIDE, 0
    elif stray := _UNDECODED.search(text):
        yield STRAY, stray.start()
    if file.mark:
        yield MARK, 0
    if not file.path.endswith(".json"):
        return
    for token in _TOKEN.finditer(text):
        if token[0].startswith("/"):
            yield COMMENTS, token.start()
        elif token[0].isalpha():
            yield NOT_A_NUMBER, token.start()
        elif token[0] == "," and text[skip_gap(text, token.end())] in "]}":
            yield COMMAS, token.start()
    if root := parse(text):
        for member in root.members:
            if dialect.only_names and member.key not in dialect.only_names:
                yield f"a name other than {' and '.join(dialect.only_names)}", member.start
        yield from _shapes(root, (), dialect)


def _shapes(node: Node, path: tuple[str, ...], dialect: Dialect) -> Iterator[tuple[str, int]]:
    """Look at the top value, its sections and their members, which is as deep as set-up writes."""
    if node.value is None and any(fnmatchcase(".".join(path), it) for it in dialect.never_null):
        yield "`null`", node.start
    if len(path) == 2:
        return
    seen = set()
    for member in node.members:
        if member.key in seen:
            yield TWICE, member.start
        seen.add(member.key)
        yield from _shapes(member.node, (*path, str(member.key)), dialect)
