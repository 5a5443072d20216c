"""Taking, changing and freeing a name."""

import os
from argparse import Namespace

from hubbub.apps.cli.acting import client_for, refuse_guest
from hubbub.apps.cli.command import Argument, Command
from hubbub.apps.cli.output import Output


def register(args: Namespace, output: Output) -> None:
    refuse_guest(args, "it cannot own a script")
    # A script that has set HUBBUB_AS to its own name cannot log in until it is registered.
    actor = args.actor or os.environ.get("HUBBUB_AS", "")
    is_self = actor.removeprefix("@").lower() == args.name.removeprefix("@").lower()
    with client_for(args, register=is_self) as client:
        agent = client.register(args.name)
    output.result(
        agent.to_json(), f"Registered {agent.name} ({agent.id}). Act as it with --as {agent.name}."
    )


REGISTER = Command(
    register,
    Argument("name", "1 to 32 letters, digits, _ or -"),
    about="""Create a name with its own mailbox, which fills whether or not anything runs under that
    name. Registering it again is harmless. You need none for yourself: you are your login name.""",
    examples=["hubbub register reviewer", "hubbub inbox --as reviewer"],
)


def rename(args: Namespace, output: Output) -> None:
    refuse_guest(args, "a new name would end with this command")
    with client_for(args) as client:
        former = client.me.name
        agent = client.rename(args.name)
    output.result(
        {"name": agent.name, "id": agent.id},
        f"{former} is now {agent.name}. Mail to the old name still arrives.",
    )


RENAME = Command(
    rename,
    Argument("name", "the new name"),
    about="""Change your name, or with --as a script's. The id and the mail stay, and the old name
    still routes until someone else takes it.""",
    examples=["hubbub rename ada", "hubbub rename critic --as reviewer"],
)


def retire(args: Namespace, output: Output) -> None:
    refuse_guest(args, "it owns no script")
    with client_for(args) as client:
        agent = client.retire(args.name)
    output.result(
        {"name": agent.name, "id": agent.id},
        f"Retired {agent.name}. Any unread mail went back to its senders.",
    )


RETIRE = Command(
    retire,
    Argument("name", "a registered script"),
    about="Free a script's name for others, and return its unread mail to the senders.",
    examples=["hubbub retire reviewer"],
)
