"""The `_ft` steps: how they are spelt, and the order that they may come in."""

import json
import re
from typing import Any, TypeAlias

import msgspec

from hubbub.client.results import Message
from hubbub.client.transfer import bounds
from hubbub.client.transfer.results import File, Offer
from hubbub.protocol.names import TRANSFER_ID

Step: TypeAlias = dict[str, Any]

# (state, step): the next state. A step that has no row here changes nothing.
LIFECYCLE = {
    ("offered", "accept"): "moving",
    ("offered", "reject"): "rejected",
    ("moving", "chunk"): "moving",
    ("moving", "complete"): "sent",
    # A receiver may give up at any point.
    ("moving", "ack"): "failed",
    ("sent", "chunk"): "sent",
    ("sent", "ack"): "ended",
}
# agentchat's limit on a message, so that an offer fits whoever reads it.
OFFER_BYTES = 4096


def spelt(kind: str, tid: str, **fields: object) -> str:
    return _json({"_ft": kind, "tid": tid, **fields})


def parsed(content: str | bytes) -> Step | None:
    if not (isinstance(content, str) and content.startswith("{")):
        return None
    try:
        step: Step = _from_json(content)
    except (ValueError, RecursionError):
        return None
    kind, tid = step.get("_ft"), step.get("tid")
    return step if type(kind) is type(tid) is str and re.fullmatch(TRANSFER_ID, str(tid)) else None


def spelt_offer(tid: str, files: list[File], room: int, **fields: object) -> str:
    """Return an offer that lists as many of the files as fit in `room` bytes."""
    fields |= {"totalSize": sum(file.size for file in files), "fileCount": len(files)}
    room = min(room, OFFER_BYTES) - len(spelt("offer", tid, files=[], **fields).encode())
    listed = []
    for file in files:
        if (room := room - len(_json(file.to_json()).encode()) - 1) < 0:
            break
        listed.append(file.to_json())
    return spelt("offer", tid, files=listed, **fields)


def offer_in(message: Message) -> Offer | None:
    """Return the offer that a message makes, if it is well formed and within the limits."""
    step = parsed(message.body)
    if not step or step["_ft"] != "offer" or message.to.startswith("#"):
        return None
    files = step.get("files")
    if type(files) is not list or not all(map(_is_file, files)):
        return None
    step.setdefault("fileCount", len(files))
    is_sound = (
        is_count(step["fileCount"], max(len(files), 1), bounds.FILES)
        and is_count(step.get("totalSize"), 0, bounds.FILE_BYTES)
        and is_count(step.get("chunks"), 1, bounds.CHUNKS)
        and type(step.get("sha256")) is str
    )
    return Offer(message, step) if is_sound else None


def is_count(value: object, least: int, most: int) -> bool:
    return type(value) is int and least <= value <= most


def _is_file(listed: object) -> bool:
    return (
        type(listed) is dict
        and type(listed.get("name")) is str
        and is_count(listed.get("size"), 0, bounds.FILE_BYTES)
    )


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _from_json(content: str) -> Any:
    try:
        return msgspec.json.decode(content)
    except (ValueError, msgspec.DecodeError):
        # Several times slower, but it takes half of a surrogate pair.
        return json.loads(content)
