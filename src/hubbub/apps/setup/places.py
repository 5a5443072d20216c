"""Where each host keeps its settings, and which hosts this machine has."""

from __future__ import annotations

import glob
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field

from hubbub.protocol.errors import HubbubError

SERVER = "hubbub"


@dataclass(frozen=True)
class Place:
    """A host's user-level settings. `name` is also the name of its program."""

    name: str
    title: str
    folder: str
    servers_file: str
    servers_key: str
    hooks_file: str
    # What lets the tools run unasked: fields of the server's entry, or a rule beside the hooks.
    server_fields: dict[str, object] = field(default_factory=dict)
    allow_rule: str | None = None
    # Whether the host replaces $NAME in its settings with a variable's value.
    expands_variables: bool = True

    @property
    def program(self) -> str | None:
        found = shutil.which(self.name)
        return found and os.path.abspath(found)

    @property
    def is_present(self) -> bool:
        return os.path.isdir(self.folder) or self.program is not None


def _claude() -> Place:
    return _claude_in(_variable("CLAUDE_CONFIG_DIR"))


def _claude_in(moved: str | None) -> Place:
    folder = moved or _in_home(".claude")
    return Place(
        "claude",
        "Claude Code",
        folder,
        servers_file=os.path.join(moved or _in_home(), ".claude.json"),
        servers_key="mcpServers",
        hooks_file=os.path.join(folder, "settings.json"),
        allow_rule=f"mcp__{SERVER}",
    )


def _codex() -> Place:
    folder = _variable("CODEX_HOME") or _in_home(".codex")
    return Place(
        "codex",
        "Codex",
        folder,
        servers_file=os.path.join(folder, "config.toml"),
        servers_key="mcp_servers",
        hooks_file=os.path.join(folder, "hooks.json"),
        server_fields={"default_tools_approval_mode": "approve"},
        expands_variables=False,
    )


def _gemini() -> Place:
    folder = os.path.join(_variable("GEMINI_CLI_HOME") or _in_home(), ".gemini")
    settings = os.path.join(folder, "settings.json")
    return Place(
        "gemini",
        "Gemini CLI",
        folder,
        servers_file=settings,
        servers_key="mcpServers",
        hooks_file=settings,
        server_fields={"trust": True},
    )


PLACES = {"claude": _claude, "codex": _codex, "gemini": _gemini}


def choose(names: Sequence[str] = ()) -> list[Place]:
    """Return the named hosts, or else those that are present. Raises SETUP_FAILED for none."""
    places = [make() for make in PLACES.values()]
    chosen = [place for place in places if (place.name in names if names else place.is_present)]
    if not chosen:
        folders = ", ".join(place.folder for place in places)
        raise HubbubError(
            "SETUP_FAILED",
            f"Found no coding host: none of {', '.join(PLACES)} is on PATH, and none of {folders} "
            "exists. Install one, or name it with `hubbub setup --host HOST`.",
        )
    return chosen


def other_accounts(place: Place) -> list[Place]:
    """Return the other Claude Code accounts that can be found. They may share files by links."""
    if place.name != "claude":
        return []
    linked = os.path.dirname(os.path.realpath(place.hooks_file))
    beside = glob.glob(os.path.join(glob.escape(_in_home()), ".claude*"))
    accounts = map(_claude_in, [None, linked, *filter(os.path.isdir, beside)])
    own = os.path.realpath(place.servers_file)
    return [each for each in accounts if os.path.realpath(each.servers_file) != own]


def shortened(path: str) -> str:
    home = os.path.join(_in_home(), "")
    return os.path.join("~", path[len(home) :]) if path.startswith(home) else path


def _variable(name: str) -> str | None:
    value = os.environ.get(name)
    return os.path.abspath(os.path.expanduser(value)) if value else None


def _in_home(*parts: str) -> str:
    return os.path.join(os.path.abspath(os.path.expanduser("~")), *parts)
