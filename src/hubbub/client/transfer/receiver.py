"""Answering an offer: receiving its files, or rejecting it."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from hubbub.client.link.request import checked_seconds
from hubbub.client.transfer import bounds, offers, steps
from hubbub.client.transfer.end import GONE, End, Progress, call
from hubbub.client.transfer.results import Offer, Transfer
from hubbub.client.transfer.saving import Destination
from hubbub.protocol import js, limits
from hubbub.protocol.errors import HubbubError

if TYPE_CHECKING:
    from hubbub.client.link.request import Steps, T
    from hubbub.client.link.session import Session

# What the sender is told. Our own messages name local paths, which are none of its business.
_EXCUSES = {"MESSAGE_TOO_LARGE": "too large", "FILE_ERROR": "the files could not be written"}


def receive_files(
    session: Session,
    tid: str,
    folder: str | os.PathLike[str],
    overwrite: bool,
    progress: Progress | None,
    timeout: float,
) -> Steps[Transfer]:
    if not isinstance(folder, str | os.PathLike):
        raise HubbubError("INVALID_MSG", f"`folder` is a path, not {folder!r:.40}.")
    destination = Destination(folder, overwrite)

    def receive(end: End, offer: Offer) -> Steps[Transfer]:
        destination.check_offer(offer)
        yield from _answer(end, offer, "accept")
        try:
            archive = yield from _collect(end, offer, progress)
            files = yield from end.work(destination.save(archive, offer))
        except HubbubError as error:
            if end.peer_is_there and error.code in ("TRANSFER_FAILED", *_EXCUSES):
                excuse = error.details.get("excuse") or _EXCUSES.get(error.code, error.message)
                yield from end.attempt(end.say("ack", ok=False, error=excuse))
            raise
        # The files are here, whether or not the sender can still be told.
        yield from end.attempt(end.say("ack", ok=True))
        return Transfer(tid, offer.sender, files, destination.folder)

    return (yield from _alone(session, tid, timeout, receive))


def reject_files(session: Session, tid: str, timeout: float) -> Steps[None]:
    return _alone(session, tid, timeout, lambda end, offer: _answer(end, offer, "reject"))


def _alone(
    session: Session, tid: str, timeout: float, act: Callable[[End, Offer], Steps[T]]
) -> Steps[T]:
    """Act on an offer while the hub keeps every other process of this agent from doing so."""
    seconds = min(checked_seconds(timeout), limits.RECEIVE_SECONDS)
    offer = yield from offers.find(session, tid)
    end = End(session, "receive", offer.sender_id, tid, seconds)
    stale = offers.not_found(tid, f"{offer.sender} has stopped waiting, and must offer again")

    def checked() -> Steps[T]:
        # Another process may have answered it just before this end opened.
        yield from offers.find(session, tid)
        if not end.peer_is_there:
            raise stale
        return (yield from act(end, offer))

    try:
        return (yield from end.hold(checked))
    except HubbubError as error:
        if error.code in GONE:
            raise stale from error
        raise


def _answer(end: End, offer: Offer, kind: str) -> Steps[None]:
    yield from call(end.session, {"type": "READ", "msg_ids": [offer._message.id]}, end.deadline)
    yield from end.say(kind)


def _collect(end: End, offer: Offer, progress: Progress | None) -> Steps[bytearray]:
    assembly, expected = Assembly(offer.chunks), offer._sha256
    while not (assembly.is_whole and end.state == "sent"):
        step = yield from end.hear()
        if not step:
            raise bounds.failed(
                f"{offer.sender} did not finish in time ({assembly.joined} of {offer.chunks} "
                "chunks came), so nothing was saved. Ask for a new offer."
            )
        if step["_ft"] == "complete":
            expected = step.get("sha256") or expected
        else:
            assembly.add(step)
            if progress:
                progress(offer.size * assembly.joined // offer.chunks, offer.size)
    if assembly.digest.hexdigest() != expected:
        raise HubbubError(
            "TRANSFER_FAILED",
            "What arrived does not match its hash, so nothing was saved. Ask for a new offer.",
            {"excuse": "hash mismatch"},
        )
    return assembly.archive


class Assembly:
    """Puts an archive together from its chunks, within the limit on its size."""

    def __init__(self, chunks: int) -> None:
        self.archive = bytearray()
        self.digest = hashlib.sha256()
        self.joined = 0
        self._chunks = chunks
        self._early: dict[int, str] = {}
        self._bytes = 0
        # JavaScript may cut between the halves of a surrogate pair.
        self._first_half = ""

    @property
    def is_whole(self) -> bool:
        return self.joined == self._chunks

    def add(self, step: steps.Step) -> None:
        index, data = step.get("idx"), step.get("data")
        if not (isinstance(index, int) and 0 <= index < self._chunks and isinstance(data, str)):
            raise bounds.failed("A chunk is malformed, or is not one of those offered.")
        if index < self.joined or index in self._early:
            return
        self._bytes += len(data) if data.isascii() else len(data.encode("utf-8", "surrogatepass"))
        if self._bytes > bounds.ARCHIVE_BYTES:
            raise bounds.too_large("More arrived than was offered.")
        self._early[index] = data
        while self.joined in self._early:
            text = self._first_half + self._early.pop(self.joined)
            self.joined += 1
            is_cut = "\ud800" <= text[-1:] <= "\udbff" and not self.is_whole
            text, self._first_half = (text[:-1], text[-1]) if is_cut else (text, "")
            encoded = text.encode() if text.isascii() else js.utf8(text)
            self.digest.update(encoded)
            self.archive += encoded
