"""What the file calls return. These are read-only, like every other result."""

from datetime import datetime, timedelta
from typing import Any

from hubbub.client.results import Message, _Result, iso_time
from hubbub.client.transfer.bounds import OFFER_SECONDS


class File(_Result):
    """One file of a transfer. `name` is a relative path, with `/` between its parts."""

    name: str
    size: int

    def __init__(self, name: str, size: int) -> None:
        self._fill(name=name, size=size)


class Offer(_Result):
    """Files that another agent waits to send. `files` lists only the first of very many."""

    id: str
    sender: str
    sender_id: str
    sender_kind: str
    files: tuple[File, ...]
    file_count: int
    size: int
    chunks: int
    _sha256: str
    _message: Message

    def __init__(self, message: Message, step: dict[str, Any]) -> None:
        self._fill(
            id=step["tid"],
            sender=message.sender,
            sender_id=message.sender_id,
            sender_kind=message.sender_kind,
            files=tuple(File(each["name"], each["size"]) for each in step["files"]),
            file_count=step["fileCount"],
            size=step["totalSize"],
            chunks=step["chunks"],
            _sha256=step["sha256"],
            _message=message,
        )

    def _compared(self) -> dict[str, Any]:
        return self._public()

    @property
    def sent_at(self) -> datetime:
        """When the hub stored it, in UTC."""
        return self._message.sent_at

    @property
    def expires_at(self) -> datetime:
        """When it can no longer be received, in UTC."""
        return self.sent_at + timedelta(seconds=OFFER_SECONDS)

    def to_json(self) -> dict[str, Any]:
        """Return the object that the command line prints with `--json`."""
        return {
            "id": self.id,
            "from": self.sender,
            "from_id": self.sender_id,
            "from_kind": self.sender_kind,
            "files": [file.to_json() for file in self.files],
            "file_count": self.file_count,
            "size": self.size,
            "sent_at": iso_time(self._message._milliseconds),
            "expires_at": iso_time(self._message._milliseconds + OFFER_SECONDS * 1000),
        }


class Transfer(_Result):
    """Files that have arrived whole. `peer` names the other agent.

    The receiver is told their `folder`. The sender is told what was `skipped`: links, empty
    folders and whatever else is no plain file.
    """

    id: str
    peer: str
    files: tuple[File, ...]
    size: int
    folder: str | None
    skipped: tuple[str, ...]

    def __init__(
        self,
        id: str,
        peer: str,
        files: list[File],
        folder: str | None = None,
        skipped: tuple[str, ...] = (),
    ) -> None:
        size = sum(file.size for file in files)
        self._fill(id=id, peer=peer, files=tuple(files), size=size, folder=folder, skipped=skipped)

    def to_json(self) -> dict[str, Any]:
        """Return the object that the command line prints with `--json`."""
        files = [file.to_json() for file in self.files]
        return {**self._public(), "files": files, "skipped": list(self.skipped)}
