"""Putting an archive together from its chunks, within the limit on its size."""

from __future__ import annotations

import hashlib

from hubbub.client.transfer import bounds, steps
from hubbub.protocol import js


class Assembly:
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
