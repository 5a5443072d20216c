"""What a bare client's four frames ask of the core."""

import msgspec

from hubbub.hub.doors.zeromq.zmtp import FRAMES, Multipart
from hubbub.protocol import codec, limits
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.frames import CreateChannel, Join, Leave, Read, Request, Send

LABEL_BYTES = 100
BROADCAST = "*"
TYPES = ("register", "message", "mail", "receipt", "create", "join", "leave", "ack", "native")
_FRAME_NAMES = ("destination", "source", "type", "payload")
_DECODER = codec.Decoder((Send, Read, CreateChannel, Join, Leave))
_CHANNEL_REQUESTS = {"create": "CREATE_CHANNEL", "join": "JOIN", "leave": "LEAVE"}


class Options(msgspec.Struct, frozen=True):
    """The payload of `register`."""

    listen: bool = True
    envelopes: bool = False


def payload_limit(kind: bytes, message_bytes: int) -> int:
    if kind == b"mail":
        return limits.frame_bytes(message_bytes, 0)
    return message_bytes if kind == b"message" else limits.LOGIN_FRAME_BYTES


def texts(parts: Multipart) -> list[str]:
    """Return destination, source, type and payload, or raise the refusal of the message."""
    if parts.length != FRAMES:
        raise _invalid(
            f"A message has four frames (destination, source, type, payload), not {parts.length}."
        )
    if parts.excess:
        index, limit = parts.excess
        problem = f"The {_FRAME_NAMES[index]} frame holds at most {limit:,} bytes. Send less."
        code = ("INVALID_MSG", "INVALID_IDENTITY", "INVALID_MSG", "MESSAGE_TOO_LARGE")[index]
        raise HubbubError(code, problem, {"limit": limit})
    decoded = []
    for name, frame in zip(_FRAME_NAMES, parts.frames, strict=True):
        try:
            decoded.append(frame.decode())
        except UnicodeDecodeError as error:
            raise _invalid(
                f"The {name} frame is not UTF-8 (at byte {error.start}). "
                "Send text, or bytes as base64 in a `mail` frame."
            ) from None
    if decoded[2] not in TYPES:
        raise _invalid(f"The type {decoded[2]!r} is unknown. Use one of {', '.join(TYPES)}.")
    return decoded


def options(payload: str) -> Options:
    try:
        given = _object(payload)
    except HubbubError:
        # ai-talk leaves this payload open, so clients put anything in it.
        return Options()
    try:
        return msgspec.convert(given, Options)
    except (msgspec.ValidationError, UnicodeError):
        raise _invalid("In `register`, `listen` and `envelopes` are true or false.") from None


def request(destination: str, kind: str, payload: str) -> Request:
    if kind in _CHANNEL_REQUESTS:
        return _checked({"type": _CHANNEL_REQUESTS[kind], "channel": destination})
    if kind == "receipt":
        return _checked({"type": "READ", "msg_ids": _object(payload).get("msg_ids")})
    to, everyone = destination or None, destination == BROADCAST
    if kind == "message":
        return Send(payload, wall="hub") if everyone else Send(payload, to)
    address = {"wall": "hub"} if everyone else {"to": to}
    return _checked({**_object(payload), **address, "type": "MSG", "rid": None})


def _checked(frame: codec.Frame) -> Request:
    try:
        return _DECODER.decode(codec.encode(frame))
    except RecursionError:
        raise _invalid(f"The payload nests deeper than {limits.FRAME_DEPTH} levels.") from None


def _object(payload: str) -> codec.Frame:
    try:
        value = codec.parse_json(payload)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise _invalid("The payload of this type is one JSON object. For plain text use `message`.")
    return value


def _invalid(message: str) -> HubbubError:
    return HubbubError("INVALID_MSG", message)
