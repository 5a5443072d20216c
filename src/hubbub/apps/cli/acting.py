"""Whom a command acts as, both in its own calls and in the next command that it suggests."""

from __future__ import annotations

from argparse import Namespace

from hubbub.client.blocking import Client


def client_for(args: Namespace) -> Client:
    return Client(args.actor)


def next_command(args: Namespace, words: str) -> str:
    """Return a command to suggest. Without this one's `--as`, it would open another mailbox."""
    return f"`hubbub {words} --as {args.actor}`" if args.actor else f"`hubbub {words}`"
