"""Applies the log to this hub's store. Entries and their position are committed together."""

import sqlite3
import time
from collections.abc import Iterable, Mapping, Sequence

import msgspec
from msgspec.structs import replace

from hubbub.core import deadlines
from hubbub.core.commands import HUB_SESSION, Command, Configure, Disconnect, Tick
from hubbub.core.effects import Effect, Refusal, Then
from hubbub.core.sessions import Challenge, Session
from hubbub.core.table import RULES
from hubbub.hub.cluster import entries
from hubbub.hub.cluster.entries import Entry
from hubbub.hub.cluster.members import TERM_SHIFT, Member, Membership
from hubbub.hub.transactions import Transactions
from hubbub.protocol import codec
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.frames import Request

# A hub's own queries, by the number of logged commands that come before each.
Queries = Mapping[int, Sequence[Command]]

# A challenge holds a client's request, and so is kept as JSON: MessagePack has no room for its
# largest numbers.
_decode_session = msgspec.msgpack.Decoder(tuple[Session | None, bytes | None]).decode
_decode_challenge = msgspec.json.Decoder(Challenge).decode


class Replica:
    def __init__(self, transactions: Transactions) -> None:
        self.state = transactions.state
        self._batches = Savepoints(self.state, transactions.path)
        self._transactions = transactions
        # Since the last `begin`.
        self.commands_run = 0
        self._began = 0.0
        self.load()

    def load(self) -> None:
        """Take up what the store holds, as after a snapshot has replaced it."""
        state = self.state
        state.reset()
        stored = state.value("SELECT membership FROM cluster")
        self.members = msgspec.json.decode(stored, type=Membership) if stored else Membership()
        for number, data in state.db.execute(
            "SELECT number, data FROM cluster_sessions"
        ).fetchall():
            session, challenge = _decode_session(data)
            if session:
                state.sessions.put(number, session)
            state.sessions.challenge(number, _decode_challenge(challenge) if challenge else None)
        state.commit()

    def begin(self) -> None:
        self.commands_run, self._began = 0, time.perf_counter()
        self._transactions.may_begin()
        self.state.db.execute("BEGIN")

    def commit(self) -> None:
        state, sessions = self.state, self.state.sessions
        for number in sessions.changed:
            challenge = sessions.challenges.get(number)
            held = sessions.by_number.get(number), challenge and msgspec.json.encode(challenge)
            if any(held):
                state.change(
                    "REPLACE INTO cluster_sessions VALUES (?, ?)", number, entries.encode(held)
                )
            else:
                state.change("DELETE FROM cluster_sessions WHERE number = ?", number)
        state.change("REPLACE INTO cluster VALUES (1, ?)", msgspec.json.encode(self.members))
        state.commit()
        self._transactions.meter.count_batch(self.commands_run, time.perf_counter() - self._began)
        # The log has these entries, so they may be acknowledged even by a hub that now ends.
        self._transactions.is_kept()

    def apply(self, entry: Entry, queries: Queries) -> list[Effect]:
        """Apply one entry, between `begin` and `commit`. Raises sqlite3.Error if the disk fails."""
        members = self.members
        position = members.applied = members.applied + 1
        members.newest = entry.mark
        member = members.hubs.get(entry.hub)
        # Renewed first: a hub that can write is alive, however late it is.
        if member and member.term == entry.term:
            member.seen_at = max(member.seen_at, entry.now)
        gone = members.advance(entry.now)
        member = members.hubs.get(entry.hub)
        if not entry.term and not (member and member.token == entry.token):
            gone += [member] if member else []
            member = members.hubs[entry.hub] = Member(
                entry.label, entry.token, position, entry.lease
            )
        elif not (member and member.term == entry.term and member.serial < entry.serial):
            member = None
        effects = self._run(self._partings(gone))
        if deadlines.earliest(self.state) <= members.now:
            effects += self._run([Command(HUB_SESSION, Tick())])
        if member:
            self._note(position, entry, member)
            commands, refusals = self._commands(entry, member, queries)
            effects += [*refusals, *self._run(commands)]
            if entry.leaving:
                effects += self._run(self._partings([members.hubs.pop(entry.hub)]))
        return effects

    def _note(self, position: int, entry: Entry, member: Member) -> None:
        members = self.members
        member.serial, member.seen_at, member.wrote = entry.serial, members.now, position
        if entry.digest and entry.digest[0] == members.checked:
            member.digest = entry.digest[1]
        if entry.check:
            members.checked = position
            for each in members.hubs.values():
                each.digest = ""

    def _commands(
        self, entry: Entry, member: Member, queries: Queries
    ) -> tuple[list[Command], list[Refusal]]:
        commands: list[Command] = []
        refusals: list[Refusal] = []
        for place, each in enumerate(entry.commands):
            commands += queries.get(place, ())
            try:
                command = entries.command_of(each)
            except HubbubError as error:
                # Encoded for the log, a request can pass a limit that it kept to as it was sent.
                asked = Request(rid=codec.envelope(each.request).rid)
                refusals.append(Refusal(Command(each.session, asked), error))
                continue
            if type(command.request) is Configure:
                member.allowlist = command.request.rules.allowlist
                rules = replace(command.request.rules, allowlist=self.members.allowlist())
                command.request = Configure(rules)
            commands.append(command)
        return [*commands, *queries.get(len(entry.commands), ())], refusals

    def _partings(self, gone: Iterable[Member]) -> list[Command]:
        terms, sessions = {each.term for each in gone}, self.state.sessions
        numbers = sorted({*sessions.by_number, *sessions.challenges}) if terms else []
        return [Command(each, Disconnect()) for each in numbers if each >> TERM_SHIFT in terms]

    def _run(self, commands: list[Command]) -> list[Effect]:
        """Apply commands, and then those that follow from them, as every other hub does too."""
        effects: list[Effect] = []
        while commands:
            self.commands_run += sum(map(_is_logged, commands))
            caused, commands = self._batches.run(commands, self.members.now), []
            for effect in caused:
                if type(effect) is Then and _is_logged(effect.cause) and _is_logged(effect.command):
                    commands.append(effect.command)
                else:
                    effects.append(effect)
        return effects


def _is_logged(command: Command) -> bool:
    return not RULES[type(command.request)].local


class Savepoints(Transactions):
    """Batches inside the caller's transaction. A failing command is still undone alone."""

    _mark = 0

    def _begin(self) -> None:
        self._mark = len(self.state.sessions.undo)
        self.state.db.execute("SAVEPOINT batch")

    def _keep(self, commands: int) -> None:
        self.state.db.execute("RELEASE batch")

    def _undo(self, error: Exception) -> None:
        # The disk's failures are this hub's alone, so it cannot go on as if all had refused.
        # A fault in a statement is the same everywhere, and must not stop every hub for good.
        in_statement = getattr(error, "sqlite_errorname", "") == "SQLITE_ERROR"
        if type(error) in (sqlite3.OperationalError, sqlite3.DatabaseError) and not in_statement:
            raise error
        self.state.db.execute("ROLLBACK TO batch")
        self.state.db.execute("RELEASE batch")
        self.state.forget_since(self._mark)
