"""What the supervisor of an unattended agent asks of the hub."""

from typing import Annotated

from msgspec import Meta

from hubbub.protocol import limits
from hubbub.protocol.frames import Count, Request, Waiting, shape

Remark = Annotated[str, Meta(max_length=limits.REMARK_LENGTH)]


class Supervise(Request, tag="SUPERVISE"):
    status: Annotated[str, shape("[a-z_-]{1,32}", "a word in lower case, such as running")]
    last_error: Remark | None = None
    restarts: Count = 0


class RunBegin(Request, tag="RUN_BEGIN"):
    sends_per_hour: Count = 0


class RunEnd(Request, tag="RUN_END"):
    crashed: bool = False
    more: bool = False


class RunDue(Waiting, tag="RUN_DUE"):
    pass


class TellOwner(Request, tag="TELL_OWNER"):
    content: Remark


NATIVE = (Supervise, RunBegin, RunEnd, RunDue, TellOwner)
