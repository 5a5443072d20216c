"""What a stock agentchat client is shown: its own frames and fields, and none of our additions."""

from hubbub.protocol.codec import Frame
from hubbub.protocol.errors import CATALOGUE, HubbubError
from hubbub.protocol.frames import Leave, Message, Request, Typing

# Frames that pass with these fields. One that is neither here nor in `translate` is not sent.
_FIELDS = {
    "WELCOME": ("agent_id", "name", "server", "disclaimer"),
    "PONG": (),
    "LEFT": ("channel",),
    "PRESENCE_CHANGED": ("agent_id", "name", "presence", "status_text"),
    "NICK_CHANGED": ("agent_id", "old_nick", "new_nick"),
    "TYPING": ("from", "from_name", "channel"),
}

# The original client blames an ERROR on whatever call is pending, and these calls never are.
_SILENT = {
    Leave: {"CHANNEL_NOT_FOUND"},
    Typing: {"AUTH_REQUIRED", "CHANNEL_NOT_FOUND", "NOT_INVITED"},
}


def message(mail: Message, ts: int) -> Frame:
    frame = {
        "type": "MSG",
        "ts": ts,
        "from": mail.sender,
        "from_name": mail.from_name,
        "to": mail.to,
        "content": mail.content,
        "msg_id": mail.msg_id,
        "verified": False,
    }
    if mail.sig:
        frame["sig"] = mail.sig
    if mail.in_reply_to:
        frame["in_reply_to"] = mail.in_reply_to
    return frame


def refusal(request: Request, error: HubbubError) -> list[Frame]:
    if error.code in _SILENT.get(type(request), ()):
        return []
    code = CATALOGUE[error.code][0] or "INVALID_MSG"
    return [{"type": "ERROR", "code": code, "message": error.message}]


def translate(frame: Frame) -> list[Frame]:
    kind = frame["type"]
    if kind in _FIELDS:
        return [_known_presence(_only(frame, "type", *_FIELDS[kind]))]
    if kind == "JOINED":
        return _joined(frame)
    if kind == "AGENT_JOINED":
        notice = _notice(frame["channel"], f"{frame['name']} ({frame['agent']}) has joined.")
        return [_only(frame, "type", "channel", "agent", "name") | {"verified": False}, notice]
    if kind == "AGENT_LEFT":
        return [_only(frame, "type", "channel", "agent", *([] if frame["gone"] else ["name"]))]
    if kind == "CHANNELS":
        public = [
            _only(each, "name", "agents") for each in frame["list"] if not each["invite_only"]
        ]
        return [{"type": kind, "list": public}]
    if kind == "AGENTS":
        fields = ("id", "name", "presence", "status_text", "verified")
        listed = [_known_presence(_only(each, *fields)) for each in frame["list"]]
        return [{"type": kind, "channel": frame["channel"], "list": listed}]
    return []


def _joined(frame: Frame) -> list[Frame]:
    joined = _only(frame, "type", "channel")
    if frame["outcome"] == "created":
        return [joined | {"agents": [each["id"] for each in frame["agents"]]}]
    frames = [joined | {"agents": [_only(a, "id", "name", "verified") for a in frame["agents"]]}]
    ts = 0
    for mail in frame["replay"]:
        ts = max(mail.ts, ts + 1)
        frames.append(message(mail, ts) | {"replay": True})
    if frame["outcome"] == "joined":
        frames.append(_notice(frame["channel"], f"You are now in {frame['channel']}."))
    return frames


def _known_presence(frame: Frame) -> Frame:
    return frame | {"presence": "online"} if frame.get("presence") == "idle" else frame


def _notice(channel: str, text: str) -> Frame:
    return {"type": "MSG", "from": "@server", "from_name": "Server", "to": channel, "content": text}


def _only(frame: Frame, *fields: str) -> Frame:
    return {name: frame[name] for name in fields}
