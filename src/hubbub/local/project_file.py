"""What a project file says. Import this only once there is such a file."""

import re
from collections.abc import Callable
from typing import Any

from hubbub.local.project import UNAPPROVED_RELAY
from hubbub.local.toml_file import invalid, line_of, read_toml
from hubbub.protocol import names

KEYS = {"team": ("name", "members"), "relay": ("url",)}
MOST_MEMBERS = 200
# Every command repeats them, so a file full of mistakes must not fill the screen.
MOST_WARNINGS = 5


def read_team(path: str, warn: Callable[[str], None]) -> tuple[str | None, tuple[str, ...]]:
    """Return the team's name, or None if the file gives none, and its members.

    Raises INVALID_SETTING if the file does not say which project this is. Any lesser mistake goes
    to `warn`, and the rest applies.
    """
    problems: list[tuple[str, tuple[str, ...]]] = []

    def note(problem: str, *keys: str) -> None:
        problems.append((problem, keys))

    settings = _known_settings(read_toml(path, warn), path, note)
    name = settings.get("name", "")
    if not isinstance(name, str):
        raise _name_is_not_text(path, "team", "name")
    members = _members(settings.get("members", []), note)
    if settings.get("url", "") != "":
        note(_why_unused(settings["url"]), "relay", "url")
    for problem, keys in problems[:MOST_WARNINGS]:
        warn(f"{path}, line {line_of(path, *keys)}: {problem}. The rest of the file applies.")
    return name.strip() if "name" in settings else None, members


def read_relay(path: str) -> str | None:
    url = _known_settings(read_toml(path), path, lambda *problem: None).get("url")
    if not _is_hub(url):
        return None
    return ",".join(map(str.strip, url)) if isinstance(url, list) else str(url).strip()


def _is_hub(url: object) -> bool:
    if isinstance(url, list):
        return bool(url) and all(isinstance(each, str) and _is_hub(each) for each in url)
    return isinstance(url, str) and bool(re.match(r"\s*wss?://[^/\s]", url, re.IGNORECASE))


def _known_settings(file: dict[str, Any], path: str, note: Callable[..., None]) -> dict[str, Any]:
    """Return the values of KEYS, in whatever case they are written."""
    settings: dict[str, Any] = {}
    for section, table in file.items():
        known = KEYS.get(section.lower())
        if known is None:
            belongs = [home for home, keys in KEYS.items() if section.lower() in keys]
            advice = f"it belongs under [{belongs[0]}]" if belongs else "use [team] or [relay]"
            note(f"{section!r:.60} is unknown here; {advice}", section)
        elif isinstance(table, dict):
            for key, value in table.items():
                if key.lower() not in known:
                    takes = f"[{section}] takes {' and '.join(known)}"
                    note(f"the key {key!r:.60} is unknown; {takes}", section, key)
                elif settings.setdefault(key.lower(), value) != value:
                    note(f"{key!r} is given twice, and the first counts", section, key)
        elif section.lower() == "team":
            raise _name_is_not_text(path, section)
        else:
            note(f"{section!r} must be a section, [relay], with a url", section)
    return settings


def _name_is_not_text(path: str, *keys: str) -> Exception:
    line = line_of(path, *keys)
    return invalid(path, f"`name` under [team] must be text in quotes (at line {line})")


def _members(listed: object, note: Callable[..., None]) -> tuple[str, ...]:
    if not isinstance(listed, list):
        note('members must be a list, such as ["ada", "bob"]', "team", "members")
        return ()
    members: dict[str, None] = {}
    for entry in listed:
        name = entry.strip().removeprefix("@") if isinstance(entry, str) else ""
        if re.fullmatch(rf"({names.NAME}/)?{names.NAME}", name):
            members[name.lower()] = None
        else:
            note(f"the member {entry!r:.60} is not a name in quotes", "team", "members")
    if len(members) > MOST_MEMBERS:
        note(f"only the first {MOST_MEMBERS} members count", "team", "members")
    return tuple(members)[:MOST_MEMBERS]


def _why_unused(url: object) -> str:
    """Judge a relay by its form alone. The URL is not quoted, since it may hold a password."""
    if _is_hub(url):
        return f"{UNAPPROVED_RELAY}; if you trust it, approve it with `hubbub connect`"
    return "the relay is no hubbub hub, whose address starts with ws:// or wss://, and is not used"
