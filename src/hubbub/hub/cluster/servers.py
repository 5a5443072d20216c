"""The connection to NATS, and leaving a server that is of no use for one that is.

A server that is cut off from the others still answers pings, and from here looks like an election.
Moving during an election costs seconds if the next server is the silent one, so scouts look first.
"""

import asyncio
import contextlib
from typing import Any

import nats
from nats.aio.client import Client
from nats.errors import NoRespondersError
from nats.js.errors import APIError, NotFoundError, ServiceUnavailableError

TROUBLE = (nats.errors.Error, asyncio.TimeoutError, OSError)
ATTEMPT_SECONDS = 0.75
SCOUT_PAUSE_SECONDS = 0.25
# A hub that was given one address has nowhere to scout, and tries the servers that it was told of.
BLIND_SECONDS = 2
_TOO_FEW = "there are fewer JetStream servers than `cluster.replicas`; add servers or lower it"
_NO_LEADER = "JetStream has no leader"
_BY_CODE = {
    10005: _TOO_FEW,
    10008: _NO_LEADER,
    10039: "JetStream is off for this NATS account",
    10074: _TOO_FEW,
}


class Connection(Client):
    async def _attempt_reconnect(self) -> None:
        # The library would wait for a silent server to take what is unsent, which it never does.
        if writer := getattr(self._transport, "_io_writer", None):
            writer.transport.abort()
        await super()._attempt_reconnect()


async def seek(client: Client, stream: str, urls: list[str], security: dict[str, Any]) -> None:
    """Move `client` on whenever another server does better, until this is cancelled."""
    while len(urls) == 1:
        await asyncio.sleep(BLIND_SECONDS)
        await client.force_reconnect()
    # The library's own waits can swallow a cancellation.
    over = asyncio.Event()
    try:
        await asyncio.gather(*(_scout(client, stream, url, security, over) for url in urls))
    finally:
        over.set()


async def _scout(
    client: Client, stream: str, url: str, security: dict[str, Any], over: asyncio.Event
) -> None:
    while not over.is_set():
        await asyncio.sleep(SCOUT_PAUSE_SECONDS)
        scout = Connection()
        try:
            await scout.connect(
                [url], error_cb=_ignore, allow_reconnect=False, max_reconnect_attempts=1, **security
            )
            while scout.is_connected and not over.is_set():
                moves = client.stats["reconnects"]
                is_better = await _reaches(scout, stream) and not await _reaches(client, stream)
                if is_better and moves == client.stats["reconnects"]:
                    await client.force_reconnect()
                await asyncio.sleep(SCOUT_PAUSE_SECONDS)
        except TROUBLE:
            continue
        finally:
            with contextlib.suppress(*TROUBLE):
                await scout.close()


async def _reaches(client: Client, stream: str) -> bool:
    """Return whether a leader answers through this connection."""
    try:
        info = await client.jetstream(timeout=ATTEMPT_SECONDS).stream_info(stream)
    except NotFoundError:
        return True
    except TROUBLE:
        return False
    return not info.cluster or bool(info.cluster.leader)


async def _ignore(error: Exception) -> None:
    """The hub's own connection tells the operator what is wrong."""


def in_words(error: Exception) -> str:
    """Return what the NATS client raised, in an operator's words."""
    if isinstance(error, APIError):
        if words := _BY_CODE.get(error.err_code or 0) or error.description:
            return words
        if isinstance(error, ServiceUnavailableError):
            return "JetStream is off or not ready; each server needs a `jetstream` block"
    if isinstance(error, NoRespondersError):
        return _NO_LEADER
    if isinstance(error, ConnectionRefusedError):
        return f"no NATS server listens there ({error.strerror})"
    words = str(error).removeprefix("nats: ")
    return "NATS does not answer" if words in ("", "timeout") else words
