"""What a server can do about its host's conversation between turns."""

from __future__ import annotations

RING_SECONDS = 20


class Bell:
    """This one is for a host that cannot be woken, and whose servers end with its window."""

    # Whether the conversation, and so this server, can go on after its window has closed.
    outlives_window = False

    def can_ring(self) -> bool:
        return False

    def note_prompt(self) -> None:
        """A prompt that no ring caused shows that someone is at a window."""

    async def ring(self, text: str) -> bool:
        """Hand a text to the host. True says that it took it, and not that a turn began."""
        return False

    async def has_window(self) -> bool:
        """Return False only if the window is known to be gone. While it is suspended, wait."""
        return True
