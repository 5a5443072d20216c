"""Stock frames are compared whole, so that no native field can leak into them unnoticed."""

from unittest.mock import ANY


def frame(type, /, **fields):
    return {"type": type, "ts": ANY, **fields}


def message(sender, to, content, **fields):
    origin = {"from": sender.id, "from_name": sender.name, "verified": False}
    return frame("MSG", msg_id=ANY, **origin, to=getattr(to, "id", to), content=content, **fields)


def from_server(frame):
    return frame["type"] == "MSG" and frame["from"] == "@server"


def without_notices(frames):
    return [frame for frame in frames if not from_server(frame)]


def member(peer):
    return {"id": peer.id, "name": peer.name, "verified": False}
