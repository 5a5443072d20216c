"""The forms of a file that set-up can edit but a host cannot read. Some hosts skip it silently."""

from __future__ import annotations

import re
from collections.abc import Iterator

from hubbub.apps.setup.host_settings import HostSettings
from hubbub.apps.setup.json_syntax import COMMENT, skip_gap
from hubbub.apps.setup.places import shortened
from hubbub.apps.setup.settings_file import SettingsFile

COMMENTS, COMMAS = "a comment", "a trailing comma"
MARK, WIDE = "a byte-order mark", "an encoding other than UTF-8"
TOLERATED = {"claude": {MARK, WIDE}, "codex": set(), "gemini": {COMMENTS}}

_TOKEN = re.compile(rf'"(?:[^"\\]|\\.)*"|{COMMENT.pattern}|,(?!\s*")', re.DOTALL)


def unreadable(settings: HostSettings) -> list[str]:
    """Return a sentence for each of the host's files, as found, that the host will not load."""
    place, sentences = settings.place, []
    for file in settings.files:
        for form, offset in _forms(file):
            if form not in TOLERATED[place.name]:
                line = (file.original or "").count("\n", 0, offset) + 1
                where = f"{shortened(file.path)}, which has {form} at line {line}"
                sentences.append(f"{place.title} cannot read {where}")
                break
    return sentences


def _forms(file: SettingsFile) -> Iterator[tuple[str, int]]:
    if file.encoding != "utf-8":
        yield WIDE, 0
    if not file.path.endswith(".json"):
        return
    if file.mark:
        yield MARK, 0
    text = file.original or ""
    for token in _TOKEN.finditer(text):
        if token[0].startswith("/"):
            yield COMMENTS, token.start()
        elif token[0] == "," and text[skip_gap(text, token.end())] in "]}":
            yield COMMAS, token.start()
