"""The log and the object store, on JetStream. Every call may raise one of `TROUBLE`."""

import asyncio
import io
import logging
import math
import re
import ssl
import time
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, TypeVar

import nats
from nats.aio.msg import Msg
from nats.js import api
from nats.js.errors import NotFoundError

from hubbub.hub.cluster import servers
from hubbub.hub.settings import Settings
from hubbub.hub.waiting import within

log = logging.getLogger(__name__)

T = TypeVar("T")

TROUBLE = servers.TROUBLE
RETRY_SECONDS = 0.1
# For one request about the bucket, and for fetching the commands of one entry from it.
BUCKET_SECONDS, TRANSFER_SECONDS = 2, 6
FETCH_WINDOW = 64
# Entries that are heard ahead of their turn are kept up to this size, and fetched again past it.
HEARD_BYTES = 64 * 1024 * 1024
OBJECT_CHUNK_BYTES = 128 * 1024
_HEADER_BYTES = 1024
_REFUSAL = re.compile("Authorization|certificate")


class TrimmedError(Exception):
    """The entries that this hub needs next are no longer in the stream."""


class Stream:
    """Entries come by the stream's own republishing, so no consumer has to survive a failure."""

    def __init__(self, settings: Settings) -> None:
        self._values = settings.values
        self._urls = settings.cluster_urls
        self._name: str = settings.values["cluster.name"]
        self.news = asyncio.Event()
        self._ahead: dict[int, bytes] = {}
        self._ahead_bytes = 0
        self.client = servers.Connection()
        self._js = self.client.jetstream(timeout=servers.ATTEMPT_SECONDS)
        # The highest position that is known to exist.
        self.newest = 0
        # What last went wrong, in words for the operator.
        self.trouble = ""

    @property
    def room(self) -> int:
        """How many bytes fit one message."""
        return self.client.max_payload - _HEADER_BYTES

    def subject(self, *words: object) -> str:
        return ".".join(map(str, ("hubbub", self._name, *words)))

    async def connect(self) -> None:
        await self.client.connect(
            servers=self._urls,
            error_cb=self._note,
            connect_timeout=2,
            reconnect_time_wait=0.25,  # type: ignore[arg-type]
            max_reconnect_attempts=-1,
            ping_interval=1,
            max_outstanding_pings=2,
            dont_randomize=True,
            pending_size=64 * 1024 * 1024,
            **self._security(),
        )
        await self.client.subscribe(self.subject("stored"), cb=self._hear)

    def _security(self) -> dict[str, Any]:
        values, options = self._values, dict[str, Any]()
        if values["cluster.credentials"]:
            options["user_credentials"] = values["cluster.credentials"]
        if values["cluster.tls_ca"] or values["cluster.tls_cert"]:
            options["tls"] = ssl.create_default_context(cafile=values["cluster.tls_ca"] or None)
        if values["cluster.tls_cert"]:
            options["tls"].load_cert_chain(
                values["cluster.tls_cert"], values["cluster.tls_key"] or None
            )
        return options

    async def persist(self, call: Callable[[], Awaitable[T]], seconds: float = math.inf) -> T:
        """Try again, through an election or a reconnection, for this long."""
        began, seeking = time.monotonic(), None
        try:
            while True:
                try:
                    result = await call()
                except TROUBLE as error:
                    await self._note(error)
                    if time.monotonic() - began >= seconds:
                        # The one server that works may be one that the scouts do not know.
                        await self.client.force_reconnect()
                        raise
                else:
                    self.trouble = ""
                    return result
                seeking = seeking or asyncio.ensure_future(
                    servers.seek(self.client, self._name, self._urls, self._security())
                )
                await asyncio.sleep(RETRY_SECONDS)
        finally:
            if seeking:
                seeking.cancel()

    async def _note(self, error: Exception) -> None:
        words = servers.in_words(error)
        if not self.trouble:
            log.warning("NATS: %s", words)
        # A refusal says more than the broken connections that follow it.
        if _REFUSAL.search(words) or not _REFUSAL.search(self.trouble):
            self.trouble = words

    async def create(self) -> None:
        """Make the stream and the bucket, unless they are there."""
        js = self.client.jetstream(timeout=BUCKET_SECONDS)
        replicas = self._values["cluster.replicas"]
        try:
            await js.stream_info(self._name)
        except NotFoundError:
            await js.add_stream(
                name=self._name,
                subjects=[self.subject("log")],
                num_replicas=replicas,
                republish=api.RePublish(src=self.subject("log"), dest=self.subject("stored")),
            )
        try:
            self._objects = await js.object_store(self._name)
        except NotFoundError:
            self._objects = await js.create_object_store(self._name, replicas=replicas)

    async def bounds(self) -> tuple[int, int]:
        """Return the first and the last position in the stream."""
        info = await self._js.stream_info(self._name)
        if info.cluster and not info.cluster.leader:
            raise nats.errors.NoRespondersError
        self.newest = max(self.newest, info.state.last_seq)
        return info.state.first_seq, info.state.last_seq

    async def append(self, data: bytes) -> int:
        """Return the entry's position once a majority has it.

        No write has a condition: after one is refused, a restarted 2.9 server can number the
        stream differently from the others.
        """
        position = (await self._js.publish(self.subject("log"), data)).seq
        self._keep(position, data)
        return position

    async def entries_from(self, position: int) -> list[bytes]:
        """Return the next entries, up to the newest known. Raises TrimmedError."""
        for stale in [each for each in self._ahead if each < position]:
            self._ahead_bytes -= len(self._ahead.pop(stale))
        wanted = range(position, min(self.newest + 1, position + FETCH_WINDOW))
        missing = [each for each in wanted if each not in self._ahead]
        fetched = dict(zip(missing, await _all(map(self.entry, missing)), strict=True))
        return [fetched.get(each) or self._ahead[each] for each in wanted]

    def forget_heard(self) -> None:
        """Have the next entries fetched, which shows whether the stream still has them."""
        self._ahead, self._ahead_bytes = {}, 0

    async def entry(self, position: int) -> bytes:
        try:
            return (await self._js.get_msg(self._name, position)).data or b""
        except NotFoundError:
            if position < (await self.bounds())[0]:
                raise TrimmedError from None
            raise

    async def trim(self, keep_from: int) -> None:
        # NATS takes 1 to mean no position, and would empty the stream.
        if keep_from > 1:
            await self._js.purge_stream(self._name, seq=keep_from)

    async def put(self, name: str, source: bytes | io.BufferedIOBase) -> None:
        options = api.ObjectMetaOptions(max_chunk_size=min(self.room, OBJECT_CHUNK_BYTES))
        await self._objects.put(name, source, api.ObjectMeta(options=options))

    async def get(self, name: str, into: io.BufferedIOBase | None = None) -> bytes:
        return (await self._objects.get(name, writeinto=into)).data or b""

    async def names(self) -> list[str]:
        try:
            listed = await within(BUCKET_SECONDS, self._objects.list(ignore_deletes=True))
            return [each.name for each in listed]
        except NotFoundError:
            return []

    async def delete(self, name: str) -> None:
        await self._objects.delete(name)

    async def _hear(self, message: Msg) -> None:
        self._keep(int((message.headers or {})["Nats-Sequence"]), message.data)

    def _keep(self, position: int, data: bytes) -> None:
        self.newest = max(self.newest, position)
        self.news.set()
        if position not in self._ahead and self._ahead_bytes < HEARD_BYTES:
            self._ahead[position] = data
            self._ahead_bytes += len(data)


async def _all(calls: Iterable[Awaitable[bytes]]) -> list[bytes]:
    results = await asyncio.gather(*calls, return_exceptions=True)
    for each in results:
        if isinstance(each, BaseException):
            raise each
    return [each for each in results if isinstance(each, bytes)]
