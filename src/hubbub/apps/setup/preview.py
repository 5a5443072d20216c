"""The diff of a dry run. It shows hubbub's entries alone, since their neighbours hold secrets."""

from __future__ import annotations

import difflib
import json
from typing import Any

import tomlkit

from hubbub.apps.setup.host_settings import HostSettings
from hubbub.apps.setup.server_entry import entry_for, our_variables
from hubbub.hosts.installing import (
    SERVER,
)


def our_entries(settings: HostSettings) -> dict[str, str]:
    """Return, by path, each settings file as it would read with nothing of the user's in it."""
    installation = settings.installation
    parts: dict[str, dict[str, Any]] = {file.path: {} for file in settings.files}
    servers, hooks_file = installation.servers_file, installation.hooks_file
    if servers and (server := settings.server()) and (entry := settings.server_entry()):
        env_key, ours = installation.env_key, our_variables(installation)
        names = [*entry_for(installation, server), *installation.server_fields]
        shown = {name: entry[name] for name in names if name in entry and name != env_key}
        if env := {name: text for name, text in entry.get(env_key, {}).items() if name in ours}:
            shown[env_key] = env
        parts[servers][installation.servers_key] = {SERVER: shown}
    if hooks_file and (hooks := settings.our_hooks()):
        parts[hooks_file]["hooks"] = hooks
    if hooks_file and settings.has_rule():
        parts[hooks_file]["permissions"] = {"allow": [installation.allow_rule]}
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
