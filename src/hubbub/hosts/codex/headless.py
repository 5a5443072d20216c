"""Codex as the agent. Its flags carry the server's entry, so there is no file to write."""

from __future__ import annotations

import json

from hubbub.hosts.output import CodexEvents
from hubbub.runtime.runner.program import SERVER, Program

# Longer than Codex's own, because many agents may start at once, as after a reboot.
STARTUP_SECONDS = 60


class Codex(Program):
    reader = CodexEvents

    def command(self) -> list[str]:
        settings, server = self.settings, self.server()
        variables = {f"env.{name}": value for name, value in server.pop("env").items()}
        server |= {"enabled": True, "required": True, "default_tools_approval_mode": "approve"}
        server["startup_timeout_sec"] = STARTUP_SECONDS
        # These values are spelt alike in JSON and TOML.
        entry = [
            f"--config=mcp_servers.{SERVER}.{key}={json.dumps(value, ensure_ascii=False)}"
            for key, value in (server | variables).items()
        ]
        return [
            *self.words,
            *("exec", "--json", "--skip-git-repo-check"),
            *entry,
            *(["--dangerously-bypass-approvals-and-sandbox"] if settings.skips_permissions else []),
            *([f"--model={settings.model}"] if settings.model else []),
            "-",
        ]
