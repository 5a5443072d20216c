"""The forms of a file that set-up can edit but a host cannot read. Some hosts skip it silently."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from hubbub.apps.setup.choosing import shortened
from hubbub.apps.setup.host_settings import HostSettings
from hubbub.apps.setup.json_syntax import COMMENT, Node, parse, skip_gap
from hubbub.apps.setup.settings_file import SettingsFile
from hubbub.hosts.installing import (
    BYTE_ORDER_MARK,
    COMMAS,
    COMMENTS,
    NOT_A_NUMBER,
    REPEATED_NAME,
    STRAY_BYTE,
    UTF16_LE,
    WIDE,
    Dialect,
)

_TOKEN = re.compile(rf'"(?:[^"\\]|\\.)*"|{COMMENT.pattern}|,(?!\s*")|NaN|Infinity', re.DOTALL)
# `SettingsFile` keeps a byte that it cannot decode as one of these.
_UNDECODED = re.compile("[\udc80-\udcff]")


def unreadable(settings: HostSettings) -> list[str]:
    """Return a sentence for each of the host's files, as found, that the host will not load."""
    installation, sentences = settings.installation, []
    for file in settings.files:
        dialect = installation.dialects.get(os.path.basename(file.path))
        if dialect is None:
            continue
        for form, offset in _forms(file, dialect):
            if form not in dialect.takes:
                line = (file.original or "").count("\n", 0, offset) + 1
                where = f"{shortened(file.path)}, which has {form} at line {line}"
                sentences.append(f"{installation.host.title} cannot read {where}")
                break
    return sentences


def _forms(file: SettingsFile, dialect: Dialect) -> Iterator[tuple[str, int]]:
    text = file.original or ""
    if file.encoding != "utf-8":
        yield UTF16_LE if file.encoding == "utf-16-le" else WIDE, 0
    elif stray := _UNDECODED.search(text):
        yield STRAY_BYTE, stray.start()
    if file.mark:
        yield BYTE_ORDER_MARK, 0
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
            yield REPEATED_NAME, member.start
        seen.add(member.key)
        yield from _shapes(member.node, (*path, str(member.key)), dialect)
