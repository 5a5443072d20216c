"""Whom a command acts as, both in its own calls and in the next command that it suggests."""

from __future__ import annotations

from argparse import Namespace

from hubbub.apps.cli.output import warn
from hubbub.client.binding import blocking
from hubbub.client.blocking import Client
from hubbub.client.operations import hosts, sending, team


class CommandClient(Client):
    """A client that warns on standard error, and can mark an answer read once it is printed."""

    def __init__(self, name: str | None, register: bool) -> None:
        super().__init__(name, register=register)
        self._session.warn = warn

    def __enter__(self) -> CommandClient:
        super().__enter__()
        return self

    mark_answer_read = blocking(sending.mark_answer_read)
    any_sealed = blocking(sending.any_sealed)
    unpause = blocking(hosts.unpause)
    roster = blocking(team.roster)


def client_for(args: Namespace, register: bool = False) -> CommandClient:
    return CommandClient(args.actor, register)


def next_command(args: Namespace, words: str) -> str:
    """Return a command to suggest. Without this one's `--as`, it would open another mailbox."""
    return f"`hubbub {words} --as {args.actor}`" if args.actor else f"`hubbub {words}`"
