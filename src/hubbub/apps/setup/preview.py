"""The diff of a dry run. It shows hubbub's entries alone, since their neighbours hold secrets."""

from __future__ import annotations

import difflib
import json
from typing import Any

import tomlkit

from hubbub.apps.setup.host_settings import HostSettings
from hubbub.apps.setup.places import SERVER
from hubbub.apps.setup.server_entry import VARIABLES


def our_entries(settings: HostSettings) -> dict[str, str]:
    """Return, by path, each settings file as it would read with nothing of the user's in it."""
    place = settings.place
    parts: dict[str, dict[str, Any]] = {file.path: {} for file in settings.files}
    if settings.server() and (entry := settings.server_entry()):
        shown = {
            name: entry[name] for name in ("command", "args", *place.server_fields) if name in entry
        }
        if env := {name: text for name, text in entry.get("env", {}).items() if name in VARIABLES}:
            shown["env"] = env
        parts[place.servers_file][place.servers_key] = {SERVER: shown}
    if hooks := settings.our_hooks():
        parts[place.hooks_file]["hooks"] = hooks
    if settings.has_rule():
        parts[place.hooks_file]["permissions"] = {"allow": [place.allow_rule]}
    return {path: _written(path, part) for path, part in parts.items()}


def diff(path: str, before: str | None, after: str | None) -> list[str]:
    old, new = (before or "").splitlines(), (after or "").splitlines()
    lines = difflib.unified_diff(old, new, path, path, lineterm="")
    # Line numbers of an excerpt would mislead.
    return ["@@" if line.startswith("@@") else line for line in lines]


def _written(path: str, part: dict[str, Any]) -> str:
    if not part:
        return ""
    return tomlkit.dumps(part) if path.endswith(".toml") else json.dumps(part, indent=2)
