"""Noticing within seconds that a hub has gone silent, for a client that has others to go to.

A time limit on each pong would cut a slow link, where a pong waits behind a large frame. So any
byte from the hub counts as life, and a large frame goes out in pieces with pings between them.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from hubbub.client.link.request import LinkBrokenError

if TYPE_CHECKING:
    from websockets.protocol import Protocol

OPTIONS: dict[str, Any] = {"ping_interval": 1.5, "ping_timeout": None, "close_timeout": 0.25}
# Counted in looks, so that a pause of this program is not held against the hub.
LOOK_SECONDS, SILENT_LOOKS = 0.25, 18
PIECE_BYTES = 16 * 1024
# The blocking library hears nothing while a write waits for room, so few are sent ahead.
PIECES_AHEAD = 32


class Silence:
    def __init__(self, protocol: Protocol) -> None:
        self._looks = 0
        receive = protocol.receive_data

        def hear(data: bytes | bytearray) -> None:
            self._looks = 0
            receive(data)

        protocol.receive_data = hear  # type: ignore[method-assign]

    def look(self) -> bool:
        """Call this every LOOK_SECONDS. Return `is_too_long`."""
        self._looks += 1
        return self.is_too_long

    @property
    def is_too_long(self) -> bool:
        return self._looks >= SILENT_LOOKS


def broken(silence: Silence | None, closure: Exception) -> LinkBrokenError:
    is_silent = silence and silence.is_too_long
    return LinkBrokenError("the hub went silent" if is_silent else str(closure))


def pieces(data: bytes) -> list[bytes]:
    return [data[start : start + PIECE_BYTES] for start in range(0, len(data), PIECE_BYTES)]
