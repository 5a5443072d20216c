"""Which identity file a `key` command means, and who may use it."""

import os
from argparse import Namespace

from hubbub.apps.cli.acting import client_for
from hubbub.hosts.table import ambient_seat
from hubbub.keys import store
from hubbub.keys.key import Key
from hubbub.local.home import Home
from hubbub.protocol.errors import HubbubError


def is_person(args: Namespace) -> bool:
    return not (args.actor or os.environ.get("HUBBUB_AS") or ambient_seat())


def path_for(args: Namespace) -> str:
    if args.file:
        return str(args.file)
    # The person's key is found without the hub, which may be refusing that very key.
    if is_person(args):
        return store.path_of(Home())
    with client_for(args) as client:
        return client.own_key_path


def load(args: Namespace) -> tuple[str, Key]:
    path = path_for(args)
    if not (args.file or os.path.lexists(path)):
        raise HubbubError("NO_PUBKEY", "You have no key yet. Make one with `hubbub key generate`.")
    return path, Key.load(path)


def keep_for_person(path: str | None, key_id: str | None, deed: str) -> None:
    """Stop a coding agent from doing this to its person's key, or to a copy of it."""
    if not ambient_seat():
        return
    persons = store.path_of(Home())
    is_theirs = path is not None and os.path.realpath(path) == os.path.realpath(persons)
    if is_theirs or (key_id and os.path.exists(persons) and Key.load(persons).id == key_id):
        raise for_person(f"{deed} its person's key")


def for_person(deed: str) -> HubbubError:
    return HubbubError(
        "NOT_ALLOWED", f"A coding agent may not {deed}. Ask your person to, in their own terminal."
    )
