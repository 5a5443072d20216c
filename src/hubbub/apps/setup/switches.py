"""The settings that turn a part of hubbub off, in any scope. Set-up leaves them; doctor names them.

A setting counts even where another scope overrides it, since it still holds in other folders.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import NamedTuple

from hubbub.apps.setup.host_settings import HostSettings
from hubbub.apps.setup.parsed_file import ParsedFile
from hubbub.apps.setup.places import SERVER, Place, shortened
from hubbub.hosts.claude import waking
from hubbub.local.platform.machine import managed_folder
from hubbub.local.project import work_tree_at
from hubbub.local.seat import working_folder
from hubbub.protocol.errors import HubbubError

Test = Callable[[object], bool]
# In a key, this stands for a folder that the host may be started in.
FOLDER = "<folder>"
READING_TOOL = "check_messages"


class Switch(NamedTuple):
    """`part` is "tools", "notices", "waking", "permission", or "entry" for a rival server.

    `file` is in the host's folder. Without it, the key is looked for in every scope. A key below
    `env` is also looked for among this process's variables.
    """

    part: str
    key: str
    is_off: Test
    file: str | None = None


def _is(*settings: object) -> Test:
    return lambda value: value in settings


def _is_set(value: object) -> bool:
    return value is not None


def _is_on(value: object) -> bool:
    return str(value).strip().lower() in ("1", "true", "yes", "on")


def _lists(*names: object) -> Test:
    return lambda value: isinstance(value, list) and any(name in value for name in names)


def _omits(name: object) -> Test:
    return lambda value: isinstance(value, list) and name not in value


def _lists_only_others(name: str) -> Test:
    return lambda value: bool(value) and _omits(name)(value)


def _locks(feature: str) -> Test:
    return lambda value: value is True or _lists(feature)(value)


def _has_rule_for_mail(rules: object) -> bool:
    names = (f"mcp__{SERVER}", f"mcp__{SERVER}__{READING_TOOL}", f"mcp__{SERVER}__send_message")
    return isinstance(rules, list) and any(
        fnmatchcase(name, str(rule)) for rule in rules for name in names
    )


_ENTRY = f"mcp_servers.{SERVER}"
SWITCHES = {
    "claude": (
        Switch("tools", "permissions.deny", _has_rule_for_mail),
        Switch("tools", "deniedMcpServers", _lists({"serverName": SERVER})),
        Switch("tools", "allowedMcpServers", _omits({"serverName": SERVER})),
        Switch("tools", "strictPluginOnlyCustomization", _locks("mcp")),
        Switch("tools", f"projects.{FOLDER}.disabledMcpServers", _lists(SERVER)),
        Switch("tools", "env.CLAUDE_CODE_SIMPLE", _is_on),
        Switch("tools", "env.CLAUDE_CODE_SAFE_MODE", _is_on),
        Switch("entry", f"projects.{FOLDER}.mcpServers.{SERVER}", _is_set),
        Switch("entry", f"mcpServers.{SERVER}", _is_set),
        Switch("notices", "disableAllHooks", _is(True)),
        Switch("notices", "allowManagedHooksOnly", _is(True)),
        Switch("notices", "strictPluginOnlyCustomization", _locks("hooks")),
        Switch("waking", waking.INBOUND, _is(*waking.TURNED_AWAY)),
        Switch("waking", "env.CLAUDE_CODE_MCP_ALLOWLIST_ENV", _is_on),
        Switch("permission", "permissions.ask", _has_rule_for_mail),
        Switch("permission", "allowManagedPermissionRulesOnly", _is(True)),
    ),
    "codex": (
        Switch("tools", f"{_ENTRY}.enabled", _is(False)),
        Switch("tools", f"{_ENTRY}.disabled_tools", _lists(READING_TOOL, "send_message")),
        Switch("tools", f"{_ENTRY}.enabled_tools", _omits(READING_TOOL)),
        Switch("entry", f"{_ENTRY}.command", _is_set),
        Switch("notices", "features.hooks", _is(False)),
        Switch("notices", "features.codex_hooks", _is(False)),
        Switch("notices", "allow_managed_hooks_only", _is(True)),
    ),
    "gemini": (
        Switch("tools", "mcp.excluded", _lists(SERVER)),
        Switch("tools", "mcp.allowed", _lists_only_others(SERVER)),
        Switch("tools", f"mcpServers.{SERVER}.excludeTools", _lists(READING_TOOL, "send_message")),
        Switch("tools", f"mcpServers.{SERVER}.includeTools", _omits(READING_TOOL)),
        Switch("tools", f"{SERVER}.enabled", _is(False), "mcp-server-enablement.json"),
        Switch("tools", FOLDER, _is("DO_NOT_TRUST"), "trustedFolders.json"),
        Switch("entry", f"mcpServers.{SERVER}", _is_set),
        Switch("notices", "hooksConfig.enabled", _is(False)),
        Switch("notices", "hooksConfig.disabled", _lists(SERVER)),
    ),
}


def _claude_scopes(folder: str) -> list[str]:
    return [*waking.settings_files(folder), os.path.join(folder, ".mcp.json")]


def _codex_scopes(folder: str) -> list[str]:
    names = ("config.toml", "managed_config.toml", "requirements.toml")
    return [os.path.join(folder, ".codex", "config.toml"), *(f"/etc/codex/{it}" for it in names)]


def _gemini_scopes(folder: str) -> list[str]:
    usual = os.path.join(managed_folder("gemini-cli", "GeminiCli"), "settings.json")
    system = os.environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or usual
    beside = os.path.join(os.path.dirname(system), "system-defaults.json")
    defaults = os.environ.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or beside
    return [os.path.join(folder, ".gemini", "settings.json"), system, defaults]


# The files that a host started in a folder reads, besides those that set-up writes.
SCOPES = {"claude": _claude_scopes, "codex": _codex_scopes, "gemini": _gemini_scopes}


class Switches:
    """One host's settings, as a session in this folder or at its work tree's top would get them."""

    def __init__(self, settings: HostSettings) -> None:
        self._place: Place = settings.place
        self._receipt = settings.receipt
        here = working_folder()
        self._folders = list(dict.fromkeys([here, work_tree_at(here) or here]))
        self._parsed = {each.file.path: each for each in (settings.hooks, settings.servers)}
        others = [path for each in self._folders for path in SCOPES[self._place.name](each)]
        self._scopes = list(dict.fromkeys([*self._parsed, *others]))

    def turning_off(self, part: str) -> str | None:
        """Return the settings that bear on this part, each with the place where it is made."""
        switches = [each for each in SWITCHES[self._place.name] if each.part == part]
        return " and ".join(found for each in switches for found in self._find(each)) or None

    def _find(self, switch: Switch) -> Iterator[str]:
        words = switch.key.split(".")
        if words[0] == "env" and switch.is_off(os.environ.get(words[1])):
            yield f"the variable {words[1]}"
        keys = {
            tuple(folder if word == FOLDER else word for word in words): None
            for folder in self._folders
        }
        paths = [os.path.join(self._place.folder, switch.file)] if switch.file else self._scopes
        for path in paths:
            for key in keys:
                is_ours = key[0] == self._place.servers_key and self._holds_our_server(path)
                if not (switch.part == "entry" and is_ours) and switch.is_off(self._get(path, key)):
                    yield f"`{'.'.join(key)}` in {shortened(path)}"

    def _holds_our_server(self, path: str) -> bool:
        return os.path.realpath(path) == os.path.realpath(self._place.servers_file)

    def _get(self, path: str, key: tuple[str, ...]) -> object:
        # A file that cannot be read, or has another shape, sets nothing for the host either.
        with suppress(HubbubError):
            if path not in self._parsed:
                self._parsed[path] = ParsedFile(path, self._receipt)
            return self._parsed[path].get(key)
        return None
