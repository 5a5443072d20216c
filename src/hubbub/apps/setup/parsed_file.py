"""A JSON or TOML settings file, edited so that every edit can be taken back without a trace."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from hubbub.apps.setup.json_document import JsonDocument, Path
from hubbub.apps.setup.record import InstallRecord
from hubbub.apps.setup.settings_file import SettingsFile
from hubbub.apps.setup.toml_document import TomlDocument


class ParsedFile:
    """A removal also takes away the containers, and the file, that were made for that value."""

    def __init__(self, path: str, record: InstallRecord) -> None:
        self.file = SettingsFile(path)
        self._record = record
        kind = TomlDocument if path.endswith(".toml") else JsonDocument
        with self.file.placing_faults():
            self._document = kind(self.file.original or "")

    def get(self, path: Path, kind: type = object) -> Any:
        with self.file.placing_faults():
            return self._document.get(path, kind)

    def put(self, path: Path, value: object) -> None:
        with self._editing() as document:
            if isinstance(document, JsonDocument):
                for depth in range(len(path)):
                    if (vacancy := document.vacancy(path[:depth])) is not None:
                        self._record.note_found(self.file.path, path[:depth], vacancy)
            document.put(path, value)

    def append(self, path: Path, value: object) -> None:
        self.put((*path, len(self.get(path, list) or [])), value)

    def remove(self, path: Path) -> None:
        with self._editing() as document:
            document.remove(path)
            if isinstance(document, JsonDocument):
                self._tidy(document, path[:-1])
        # A file that the user has since moved among their dotfiles is theirs.
        is_ours = self._record.was_created(self.file.path) and not os.path.islink(self.file.path)
        if is_ours and not self._document.text.strip():
            self.file.text = None

    def _tidy(self, document: JsonDocument, path: Path) -> None:
        if (vacancy := self._record.found(self.file.path, path)) is not None:
            document.restore(path, vacancy)
        elif path and document.is_bare(path):
            document.remove(path)
            self._tidy(document, path[:-1])

    @contextmanager
    def _editing(self) -> Iterator[JsonDocument | TomlDocument]:
        with self.file.placing_faults():
            yield self._document
        self.file.text = self._document.text
