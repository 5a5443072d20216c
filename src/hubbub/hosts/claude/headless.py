"""Claude Code as the agent."""

from __future__ import annotations

import json
import os

from hubbub.hosts.output import ClaudeEvents
from hubbub.local.files import write_atomically
from hubbub.runtime.runner.program import SERVER, Program
from hubbub.runtime.runner.settings import Settings, invalid, read_users_file


class Claude(Program):
    reader = ClaudeEvents

    def __init__(self, settings: Settings, program: str) -> None:
        super().__init__(settings, program)
        if role := _role_settings(settings):
            self.words.append(f"--settings={role}")

    def register(self) -> None:
        config = json.dumps({"mcpServers": {SERVER: self.server()}}, indent=2)
        write_atomically(self.settings.file("mcp.json"), config.encode())

    def adopt(self, personality: str) -> str:
        if personality:
            path = self.settings.file("personality.md")
            write_atomically(path, personality.encode(errors="replace"))
            self.words.append(f"--append-system-prompt-file={path}")
        return ""

    def command(self) -> list[str]:
        settings = self.settings
        mode = "bypassPermissions" if settings.skips_permissions else "dontAsk"
        return [
            *self.words,
            *("--print", "--output-format=stream-json", "--verbose"),
            f"--mcp-config={settings.file('mcp.json')}",
            f"--allowedTools=mcp__{SERVER}",
            # Our plugin would offer the same tools again, under other names.
            f"--disallowedTools=mcp__plugin_{SERVER}_{SERVER}",
            f"--permission-mode={mode}",
            *([f"--model={settings.model}"] if settings.model else []),
            *([f"--max-turns={settings.most_turns}"] if settings.most_turns else []),
        ]


def _role_settings(settings: Settings) -> str | None:
    """Return the file that adds to the user's settings, which Claude Code reads anyway."""
    path = given = settings.path("SETTINGS_FILE")
    if not given and "fetch" in settings.name.lower():
        path = os.path.join(settings.claude_folder, "settings-fetcher.json")
    data = read_users_file(path)
    if data is None:
        if given:
            raise invalid(f"SETTINGS_FILE is {given}, which does not exist. Create it or unset it.")
        return None
    # With --print, Claude Code would pass over a broken file, and its restrictions, in silence.
    try:
        if not isinstance(json.loads(data.decode("utf-8-sig")), dict):
            raise ValueError("it is not an object")
    except (ValueError, RecursionError) as error:
        raise invalid(f"Cannot use {path}: {error}. Make it a JSON object in UTF-8.") from error
    return path
