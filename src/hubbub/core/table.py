"""Every command, its rule, and what it requires. A new subject is a module and rows here."""

from collections.abc import Callable
from typing import Any, NamedTuple

from msgspec.structs import asdict

from hubbub.core import agents, channels, commands, login, presence, roster
from hubbub.core.effects import Stir
from hubbub.core.hosts import brakes, notices, waking
from hubbub.core.mail import archive, mailbox, posting, recall, sending
from hubbub.core.sessions import Session
from hubbub.core.state import State
from hubbub.protocol import frames
from hubbub.protocol.codec import Frame

# What a command needs of its sender, in rising order.
NOTHING, LOGIN, NAME = range(3)


class Rule(NamedTuple):
    """A handler checks first and writes second, then returns its reply or raises HubbubError."""

    handler: Callable[[State, Any, Any], Frame | None]
    needs: int = LOGIN
    # Its reply can be large, so a connection gets one of these at a time.
    bulky: bool = False


def _configure(state: State, _: Session | None, request: commands.Configure) -> None:
    if request.rules != state.rules:
        state.db.executemany("REPLACE INTO settings VALUES (?, ?)", asdict(request.rules).items())
        state.rules = request.rules
        state.effects.append(Stir(list(state.sessions.by_number)))


RULES: dict[type[frames.Request], Rule] = {
    frames.Identify: Rule(login.identify, NOTHING),
    frames.Ping: Rule(presence.ping, NOTHING),
    frames.Who: Rule(roster.who, bulky=True),
    frames.SetPresence: Rule(presence.set_presence),
    frames.Typing: Rule(presence.typing),
    frames.Register: Rule(agents.register, NAME),
    frames.Retire: Rule(agents.retire, NAME),
    frames.SetNick: Rule(agents.set_nick),
    frames.Send: Rule(sending.send),
    frames.Inbox: Rule(mailbox.inbox, bulky=True),
    frames.Read: Rule(mailbox.read),
    frames.Withdraw: Rule(recall.withdraw),
    frames.Delete: Rule(recall.delete),
    frames.Show: Rule(archive.show, bulky=True),
    frames.Answer: Rule(archive.answer, bulky=True),
    frames.GetAttachment: Rule(archive.attachment, bulky=True),
    frames.History: Rule(archive.history, bulky=True),
    frames.Search: Rule(archive.search, bulky=True),
    frames.Turn: Rule(notices.turn, NAME),
    frames.Wake: Rule(waking.wake, NAME),
    frames.Unpause: Rule(brakes.unpause, NAME),
    frames.CreateChannel: Rule(channels.create),
    frames.Join: Rule(channels.join, bulky=True),
    frames.Leave: Rule(channels.leave),
    frames.Invite: Rule(channels.invite),
    frames.ListChannels: Rule(channels.list_channels, NOTHING, bulky=True),
    frames.ListAgents: Rule(channels.list_agents, bulky=True),
    commands.Configure: Rule(_configure, NOTHING),
    commands.Boot: Rule(login.boot, NOTHING),
    commands.Disconnect: Rule(login.disconnect, NOTHING),
    commands.Depart: Rule(login.depart, NOTHING),
    commands.Delivered: Rule(mailbox.delivered, NOTHING),
    commands.Consumed: Rule(mailbox.consumed, NOTHING),
    commands.IndexMail: Rule(posting.index_mail, NOTHING),
}
