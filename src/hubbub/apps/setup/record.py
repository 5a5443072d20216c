"""The install record: what set-up made, and what was there but empty, for `--remove` to know."""

from __future__ import annotations

import json
import os

import msgspec

from hubbub.apps.setup.settings_file import SettingsFile

NAME = "hubbub-setup.json"


class Notes(msgspec.Struct):
    """Paths are relative to the host's folder, so that they hold when dotfiles are copied."""

    created: list[str] = []
    # By file and key: the text of a container that was empty, or a rule the user already had.
    found: dict[str, str] = {}


class InstallRecord:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self.file = SettingsFile(os.path.join(folder, NAME))
        try:
            self._notes = msgspec.convert(json.loads(self.file.original or "{}"), Notes)
        except (ValueError, msgspec.ValidationError):
            # Without it, removal is as safe and only less tidy.
            self._notes = Notes()

    def note_created(self, path: str) -> None:
        """Note a file that is about to be made, and the folders that are made for it."""
        while not os.path.lexists(path):
            if not self.was_created(path):
                self._notes.created.append(self._relative(path))
            path = os.path.dirname(path)

    def was_created(self, path: str) -> bool:
        return self._relative(path) in self._notes.created

    def created_paths(self) -> list[str]:
        """Return them with the deepest first."""
        paths = (os.path.normpath(os.path.join(self._folder, path)) for path in self._notes.created)
        return sorted(paths, key=len, reverse=True)

    def note_found(self, file: str, key: tuple[object, ...], text: str) -> None:
        self._notes.found[self._key(file, key)] = text

    def found(self, file: str, key: tuple[object, ...]) -> str | None:
        return self._notes.found.get(self._key(file, key))

    def keep(self) -> None:
        self.note_created(self.file.path)
        self.file.text = json.dumps(msgspec.to_builtins(self._notes), indent=2) + "\n"

    def _relative(self, path: str) -> str:
        return os.path.relpath(path, self._folder)

    def _key(self, file: str, key: tuple[object, ...]) -> str:
        return f"{self._relative(file)}:{'.'.join(map(str, key))}"
