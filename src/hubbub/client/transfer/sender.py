"""Sending files: pack, offer, wait, send the chunks, and hear that they were saved."""

from __future__ import annotations

import codecs
import hashlib
import os
import time
from collections.abc import Callable, Generator, Iterable
from typing import TYPE_CHECKING

from hubbub.client.link.request import checked_seconds
from hubbub.client.operations import sending
from hubbub.client.operations.common import address_of
from hubbub.client.results import Agent, Sent, iso_time
from hubbub.client.transfer import bounds, steps
from hubbub.client.transfer.end import GONE, End, Progress, call, patiently
from hubbub.client.transfer.results import File, Transfer
from hubbub.client.transfer.slurp import Packer
from hubbub.client.transfer.sources import Path, Sources
from hubbub.protocol import limits
from hubbub.protocol.errors import HubbubError

if TYPE_CHECKING:
    from hubbub.client.link.request import Steps
    from hubbub.client.link.session import Session

# Escaped twice, a chunk is at most four times this, which fits agentchat's frame of 2 MiB.
CHUNK_BYTES = 500_000
_CHUNK_WRAPPER_BYTES = 100


def send_files(
    self: Session,
    to: Agent | str,
    paths: Path | Iterable[Path],
    progress: Progress | None,
    timeout: float,
    offered: Callable[[str, Sent], object] | None = None,
) -> Steps[Transfer]:
    seconds = min(checked_seconds(timeout), bounds.OFFER_SECONDS)
    address = address_of(to)
    if not isinstance(address, str) or address.startswith("#"):
        raise HubbubError("INVALID_MSG", "Files go to one agent. Give its name, not a channel.")
    end = End(self, "send", address, os.urandom(6).hex(), seconds)
    # First, so that a wrong name is refused before any file is read.
    yield from end.ask("look", self.deadline(None))
    sender = _Sender(end, Sources(paths), progress)
    yield from end.work(sender.pack())
    return (yield from end.hold(lambda: sender.run(seconds, offered)))


class _Sender:
    def __init__(self, end: End, sources: Sources, progress: Progress | None) -> None:
        self._end, self._sources, self._progress = end, sources, progress
        self._files: list[File] = []
        self._chunks: list[str] = []
        self._sha256 = ""

    def pack(self) -> Generator[None, None, None]:
        packer = Packer()
        yield from self._sources.pack(packer)
        self._files = [File(each.path.removeprefix("./"), each.size) for each in packer.listed]
        parts = [packer.header(self._end.tid, iso_time(time.time_ns() // 10**6)), *packer.body]
        packer.body.clear()
        size = sum(map(len, parts))
        most = min(CHUNK_BYTES, self._end.session.message_bytes - _CHUNK_WRAPPER_BYTES)
        if size > bounds.ARCHIVE_BYTES:
            raise bounds.too_large("With their paths, the files are too large.")
        if size > most * bounds.CHUNKS:
            raise bounds.too_large("`limits.message_bytes` is too low for these files.")
        digest, text = hashlib.sha256(), codecs.getincrementaldecoder("utf-8")()
        waiting = bytearray()
        parts.reverse()
        while parts:
            waiting += parts.pop()
            while len(waiting) >= (most if parts else 1):
                digest.update(chunk := waiting[:most])
                self._chunks.append(text.decode(chunk))
                del waiting[:most]
            yield
        self._sha256 = digest.hexdigest()

    def run(self, seconds: float, offered: Callable[[str, Sent], object] | None) -> Steps[Transfer]:
        end, session = self._end, self._end.session
        offer = steps.spelt_offer(
            *(end.tid, self._files, session.message_bytes),
            sha256=self._sha256,
            chunks=len(self._chunks),
            senderNick=session.me and session.me.name,
        )
        sent = yield from patiently(
            lambda: sending.send(session, end.peer, offer, type="json"), session.deadline(None)
        )
        if offered:
            offered(end.tid, sent)
        end.deadline = time.monotonic() + seconds
        yield from self._await_acceptance(sent, seconds)
        end.deadline, end.peer_is_there = time.monotonic() + limits.RECEIVE_SECONDS, True
        try:
            yield from self._send_chunks()
            yield from end.say("complete", sha256=self._sha256)
        except HubbubError as error:
            if error.code not in GONE:
                raise
            ack = end.heard()
            raise self._failure(ack) if ack else end.deserted() from error
        ack = yield from end.hear()
        if not ack or ack.get("ok") is not True:
            raise self._failure(ack)
        return Transfer(end.tid, end.peer_name, self._files, skipped=tuple(self._sources.skipped))

    def _await_acceptance(self, sent: Sent, seconds: float) -> Steps[None]:
        end = self._end
        if not (yield from end.hear()):
            yield from end.attempt(sending.withdraw(end.session, sent))
            raise HubbubError(
                "OFFER_EXPIRED",
                f"{end.peer_name} did not accept the files within {seconds:g} s. "
                "Offer them again when it is ready.",
                {"id": end.tid},
            )
        if end.state == "rejected":
            raise HubbubError(
                "OFFER_REJECTED", f"{end.peer_name} rejected the files.", {"id": end.tid}
            )

    def _send_chunks(self) -> Steps[None]:
        end, total = self._end, len(self._chunks)
        size = sum(file.size for file in self._files)
        for index, data in enumerate(self._chunks):
            if self._progress:
                self._progress(size * index // total, size)
            if (ack := end.heard()) or time.monotonic() >= end.deadline:
                raise self._failure(ack)
            content = steps.spelt("chunk", end.tid, idx=index, total=total, data=data)
            frame = {"type": "FILE_CHUNK", "to": end.peer, "content": content}
            yield from call(end.session, frame, end.deadline)
            yield from end.keep_open()
        if self._progress:
            self._progress(size, size)
        # After a reconnect, the ack would otherwise be waited for in vain.
        yield from end.renew()
        if ack := end.heard():
            raise self._failure(ack)

    def _failure(self, ack: steps.Step | None) -> HubbubError:
        name = self._end.peer_name
        if not ack:
            return bounds.failed(
                f"{name} did not confirm the files within {limits.RECEIVE_SECONDS} s. "
                "Ask whether it has them, or offer them again."
            )
        return bounds.failed(
            f"{name} did not save the files, and says {str(ack.get('error'))[:300]!r}. "
            "Offer them again once that is put right."
        )
