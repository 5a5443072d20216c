"""The requests that move files between two agents. docs/guide/files.md explains them."""

from typing import Annotated, Literal

from hubbub.protocol import names
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.frames import Address, Request, shape

TransferId = Annotated[
    str, shape(names.TRANSFER_ID, "a transfer id: 1 to 64 ASCII letters, digits, '_' or '-'")
]


class FileChunk(Request, tag="FILE_CHUNK"):
    to: Address
    content: str

    def __post_init__(self) -> None:
        if self.to[0] == "#":
            raise ValueError("a FILE_CHUNK goes to an agent, not to a channel")

    def as_native(self) -> "FileChunk":
        if self.to[0] != "@":
            raise HubbubError("INVALID_MSG", "`to` must be '@agent'.")
        return self


class Transfer(Request, tag="TRANSFER"):
    action: Literal["open", "renew", "close", "look"]
    side: Literal["send", "receive"]
    peer: Address
    tid: TransferId


SHARED = (FileChunk,)
NATIVE = (Transfer,)
