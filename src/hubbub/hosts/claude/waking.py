"""Waking Claude Code, through the inbox socket that it gives its servers."""

from __future__ import annotations

import asyncio
import json
import os
from glob import glob

from hubbub.hosts.waking import RING_SECONDS, Bell
from hubbub.local.files import decode_settings
from hubbub.local.platform import ipc
from hubbub.local.platform.machine import managed_folder
from hubbub.local.seat import working_folder

INBOUND = "crossSessionInbound"
TURNED_AWAY = ("hold", "refuse")


class ClaudeBell(Bell):
    def __init__(self) -> None:
        self._inbox = os.environ.get("CLAUDE_CODE_MESSAGING_SOCKET", "")

    def can_ring(self) -> bool:
        files = settings_files(os.environ.get("CLAUDE_PROJECT_DIR") or working_folder())
        return bool(self._inbox) and not any(map(_turns_messages_away, files))

    async def ring(self, text: str) -> bool:
        token = os.environ.get("CLAUDE_CODE_MESSAGING_TOKEN")
        frames: list[object] = [{"type": "auth", "token": token}] if token else []
        frames.append({"type": "user", "message": {"role": "user", "content": text}})
        data = "".join(f"{json.dumps(frame)}\n" for frame in frames).encode()
        try:
            await asyncio.to_thread(ipc.send_to_socket, self._inbox, data, RING_SECONDS)
        except OSError:
            return False
        return True


def settings_files(project: str) -> list[str]:
    """Settings from anywhere else are found out by the hub, when a wake-up starts no turn."""
    user = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")
    managed = managed_folder("claude-code", "ClaudeCode")
    return [
        os.path.join(user, "settings.json"),
        os.path.join(project, ".claude", "settings.json"),
        os.path.join(project, ".claude", "settings.local.json"),
        os.path.join(managed, "managed-settings.json"),
        *sorted(glob(os.path.join(managed, "managed-settings.d", "*.json"))),
    ]


def _turns_messages_away(path: str) -> bool:
    """The socket takes a message all the same, and says nothing."""
    try:
        with open(path, "rb") as file:
            settings = json.loads(decode_settings(file.read()))
    except (OSError, ValueError, RecursionError):
        return False
    return isinstance(settings, dict) and settings.get(INBOUND) in TURNED_AWAY
