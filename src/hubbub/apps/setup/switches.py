"""The user's own settings that turn a part of hubbub off. Set-up leaves them; doctor names them."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from hubbub.apps.setup.host_settings import HostSettings
from hubbub.apps.setup.places import SERVER, shortened


class Switch(NamedTuple):
    host: str
    part: str
    key: str
    is_off: Callable[[object], bool]


def _is(setting: object) -> Callable[[object], bool]:
    return lambda value: value == setting


def _lists(name: str) -> Callable[[object], bool]:
    return lambda value: isinstance(value, list) and name in value


def _omits(name: str) -> Callable[[object], bool]:
    return lambda value: isinstance(value, list) and bool(value) and name not in value


SWITCHES = (
    Switch("claude", "tools", "permissions.deny", _lists(f"mcp__{SERVER}")),
    Switch("claude", "notices", "disableAllHooks", _is(True)),
    Switch("claude", "waking", "crossSessionInbound", _is("refuse")),
    Switch("codex", "tools", f"mcp_servers.{SERVER}.enabled", _is(False)),
    Switch("codex", "notices", "features.hooks", _is(False)),
    Switch("gemini", "tools", "mcp.excluded", _lists(SERVER)),
    Switch("gemini", "tools", "mcp.allowed", _omits(SERVER)),
    Switch("gemini", "notices", "hooksConfig.enabled", _is(False)),
    Switch("gemini", "notices", "hooksConfig.disabled", _lists(SERVER)),
)


def turning_off(settings: HostSettings, part: str) -> str | None:
    """Return the setting, with its file, that turns off "tools", "notices" or "waking"."""
    name = settings.place.name
    parsed = settings.servers if name == "codex" else settings.hooks
    for switch in SWITCHES:
        applies = (switch.host, switch.part) == (name, part)
        if applies and switch.is_off(parsed.get(tuple(switch.key.split(".")))):
            return f"`{switch.key}` in {shortened(parsed.file.path)}"
    return None
