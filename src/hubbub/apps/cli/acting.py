"""Whom a command acts as, both in its own calls and in the next command that it suggests."""

from __future__ import annotations

from argparse import Namespace

from hubbub.apps.cli.output import warn
from hubbub.client.app_client import AppClient
from hubbub.client.link.session import Session


def client_for(args: Namespace, register: bool = False) -> AppClient:
    return AppClient(Session(args.actor, register, warn=warn))


def next_command(args: Namespace, words: str) -> str:
    """Return a command to suggest. Without this one's `--as`, it would open another mailbox."""
    return f"`hubbub {words} --as {args.actor}`" if args.actor else f"`hubbub {words}`"
