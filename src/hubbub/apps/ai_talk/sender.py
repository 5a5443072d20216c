"""Sending through a ZeroMQ door, with its logs, and following the state of what was sent."""

from __future__ import annotations

import json
import os
import re
import time

from hubbub.apps.ai_talk import folders
from hubbub.apps.ai_talk.program import now
from hubbub.client.app_client import AppClient
from hubbub.client.link.request import seconds_until
from hubbub.client.link.session import Session
from hubbub.client.operations import sending
from hubbub.client.results import to_base64
from hubbub.protocol.errors import HubbubError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hubbub.apps.ai_talk.door import Door
    from hubbub.client.link.request import Frame

STAGES = ("queued", "delivered", "read", "answered")
BROADCAST = {"wall": "hub", "ttl": 3600}
AGENT_ID = r"@?([0-9a-f]{8}){1,2}"


class Sender:
    """One connection. Logging in, sending and waiting all come out of the one `timeout`."""

    def __init__(self, identity: str, door: Door, timeout: float) -> None:
        self._door = door
        self._deadline = time.monotonic() + timeout
        self._client = AppClient(Session(identity, url=door.endpoint, timeout=timeout))

    def __enter__(self) -> Sender:
        self._client.connect()
        return self

    def __exit__(self, *exception: object) -> None:
        self._client.close()

    def send(
        self,
        to: str | None,
        body: str | bytes,
        type: str = "text",
        reply_to: str | None = None,
        key: str | None = None,
        broadcast: bool = False,
        encrypt: bool = False,
    ) -> Frame:
        """Return what send.py prints, once the message is on the hub's disk."""
        me = self._client.me.name
        fields = BROADCAST if broadcast else sending.heading(to, reply_to, None, False)
        try:
            timeout = seconds_until(self._deadline)
            sent = self._client.post(fields, body, type, (), key, timeout, encrypt or None)
        except HubbubError as error:
            self._door.log(f"{me} could not send to {to or 'its target'}: {error.code}")
            raise _reworded(error, me, to) from error
        # An id stays an id: the name behind it may be a guest's nick, which does not route.
        recipient = to if to and re.fullmatch(AGENT_ID, to) else sent.to
        report: Frame = {
            "status": "sent",
            "from": me,
            "to": "*" if broadcast else recipient,
            "message_length": len(body),
            "timestamp": now(),
            "id": sent.id,
            "state": sent.state,
        }
        remarks = {
            "duplicate": sent.duplicate,
            "note": sent.note,
            "warning": None if sent.duplicate else self._record(report, body, type),
        }
        return report | {name: remark for name, remark in remarks.items() if remark}

    def _record(self, report: Frame, body: str | bytes, type: str) -> str | None:
        """Add the message to both logs. Return a warning if one cannot be written."""
        entry = {name: report[name] for name in ("timestamp", "from", "to", "id")}
        entry |= {"type": type, "message": to_base64(body) if isinstance(body, bytes) else body}
        outbox = os.path.join(folders.of_identity(report["from"]), "outbox.jsonl")
        activity = "{from} sent {id} to {to}, length {message_length}".format_map(report)
        warnings = folders.append_to_log(outbox, json.dumps(entry)), self._door.log(activity)
        return warnings[0] or warnings[1]

    def state_of(self, id: str, wanted: str | None) -> Frame:
        """Return a message's state, as soon as it is `wanted` or later, or the time is up."""
        if wanted:
            self._client.events().close()  # Subscribed from here on, so no change is missed.
        message = self._client.show(id)
        enough = STAGES[STAGES.index(wanted or "queued") :]
        while message.state not in (*enough, "withdrawn") and seconds_until(self._deadline):
            if next(self._client.events(timeout=seconds_until(self._deadline)), None):
                message = self._client.show(id)
        report = {"id": message.id, "from": message.sender, "to": message.to}
        return {
            **report,
            "state": message.state,
            "thread": message.thread,
            "read_by": list(message.read_by or ()),
            **({"timed_out": message.state not in (*enough, "withdrawn")} if wanted else {}),
        }

    def wait_after_sending(self, id: str, wanted: str) -> Frame:
        """Like `state_of`, but it cannot fail: an error would say that nothing was sent."""
        try:
            report = self.state_of(id, wanted)
        except HubbubError as error:
            return {"timed_out": True, "warning": self._door.explained(error).message}
        return {name: report[name] for name in ("state", "timed_out")}


def _reworded(error: HubbubError, me: str, to: str | None) -> HubbubError:
    details = error.details
    if error.code == "MESSAGE_TOO_LARGE" and {"size", "limit"} <= details.keys():
        message = (
            f"The message is {details['size']:,} bytes and the limit is {details['limit']:,}. "
            "Split it, or send the path of a file."
        )
    elif error.code == "SEND_TIMEOUT":
        message = (
            "The hub did not confirm the message in time, so it may or may not be stored. "
            f"To store it just once, send it again with --key {details['key']}"
        )
    elif error.code == "RECIPIENT_NOT_FOUND" and to:
        message = _nobody_called(to, details.get("suggestions"))
    elif error.code in ("CHANNEL_NOT_FOUND", "NOT_INVITED") and to:
        message = (
            f"{me} is in no channel {to!r}, so nothing was sent. Join or create it with: "
            f"uv run scripts/register.py --identity {me} --join {to.removeprefix('#')}"
        )
    else:
        return error
    return HubbubError(error.code, message, details)


def _nobody_called(to: str, near: object) -> str:
    if re.fullmatch(AGENT_ID, to):
        return f"Nobody has the id {to}, so nothing was sent. A guest's id ends when it leaves."
    name = to.rpartition("/")[2].removeprefix("@")
    hint = f" Did you mean {' or '.join(near)}?" if near and isinstance(near, list) else ""
    return (
        f"Nobody on the hub is called {to!r}, so nothing was sent.{hint} Send it again once "
        f"the recipient has run: uv run scripts/register.py --identity {name}"
    )
