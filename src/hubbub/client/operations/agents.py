"""Who is there, names and presence."""

from __future__ import annotations

from hubbub.client.link.request import Request
from hubbub.client.results import Agent
from hubbub.protocol.errors import HubbubError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hubbub.client.link.request import Steps
    from hubbub.client.link.session import Session


def connect(self: Session, *, timeout: float | None = None) -> Steps[Agent]:
    """Log in now, starting the hub if need be, and return `me`. Any other call does so too."""
    yield Request(None, self.deadline(timeout))
    assert self.me is not None
    return self.me


def who(self: Session, all: bool = False, *, timeout: float | None = None) -> Steps[list[Agent]]:
    """Return the agents online in this project, or with `all`, every agent on the hub."""
    agents = yield self.request(timeout, "WHO", all=all)
    return [Agent(agent) for agent in agents["list"]]


def register(self: Session, name: str, *, timeout: float | None = None) -> Steps[Agent]:
    """Make a script, whose mailbox then fills whether or not it runs. Repeating it is harmless."""
    registered = yield self.request(timeout, "REGISTER", name=name)
    return Agent(registered["agent"])


def rename(self: Session, name: str, *, timeout: float | None = None) -> Steps[Agent]:
    """Take a new name and return `me`. The old one still routes until someone else takes it."""
    changed = yield self.request(timeout, "SET_NICK", nick=name)
    assert self.me is not None
    self.me = Agent({**self.me.to_json(), "name": changed["new_nick"]})
    return self.me


def retire(self: Session, name: Agent | str, *, timeout: float | None = None) -> Steps[Agent]:
    """Free a script's name and return its unread mail to the senders. Returns who it was."""
    deadline = self.deadline(timeout)
    if isinstance(name, Agent):
        name = name.id
    # Looked up first: if the reply is lost, the hub can no longer say who that was.
    everyone = yield Request({"type": "WHO", "all": True}, deadline)
    address = name.removeprefix("@").lower()
    known = [
        agent
        for agent in everyone["list"]
        if agent["kind"] != "guest" and address in (agent["name"].lower(), agent["id"][1:])
    ]
    request = Request({"type": "RETIRE", "name": name}, deadline)
    try:
        retired = yield request
    except HubbubError as error:
        if known and request.repeated and error.code == "RECIPIENT_NOT_FOUND":
            return Agent(known[0])
        # A script that has retired itself cannot even log in to repeat the request.
        itself = known and self.me and known[0]["id"] == self.me.id
        if itself and error.code == "IDENTITY_NOT_REGISTERED":
            return Agent(known[0])
        raise
    return Agent(retired["agent"])


def set_presence(
    self: Session, status: str, text: str | None = None, *, timeout: float | None = None
) -> Steps[None]:
    """Show as online, away, busy, offline or listening, until this client closes."""
    frame = {"type": "SET_PRESENCE", "status": status, "status_text": text}
    yield Request(frame, self.deadline(timeout))
    self.presence = frame
