"""What an MCP server can do about its host's conversation between turns."""

import asyncio
import json

from hubbub.local.platform import ipc

WAKE_SECONDS = 20


class Waking:
    """This base is for a host that cannot be woken, and whose servers end with its window."""

    # Whether the conversation, and so this server, can go on after its window has closed.
    outlives_window = False

    def can_wake(self) -> bool:
        return False

    def note_prompt(self) -> None:
        """A prompt that no wake-up caused shows that someone is at a window."""

    async def wake(self, text: str) -> bool:
        """Hand a text to the host. True says that it took it, and not that a turn began."""
        return False

    async def has_window(self) -> bool:
        """Return False only if the window is known to be gone. While it is suspended, wait."""
        return True


class SocketWaking(Waking):
    """Writes lines of JSON to a Unix socket on which the host, or a plugin in it, listens."""

    def __init__(self, socket: str | None) -> None:
        self._socket = socket or ""

    def lines(self, text: str) -> list[object]:
        raise NotImplementedError

    def can_wake(self) -> bool:
        return bool(self._socket)

    async def wake(self, text: str) -> bool:
        data = "".join(f"{json.dumps(line)}\n" for line in self.lines(text)).encode()
        try:
            await asyncio.to_thread(ipc.send_to_socket, self._socket, data, WAKE_SECONDS)
        except OSError:
            return False
        return True
