from __future__ import annotations

import os
from argparse import Namespace

from hubbub.apps.cli.acting import client_for
from hubbub.apps.cli.command import Argument, Command
from hubbub.apps.cli.guests import refuse_guest
from hubbub.apps.cli.output import Output


def run(args: Namespace, output: Output) -> None:
    refuse_guest(args, "it cannot own a script")
    # A script that has set HUBBUB_AS to its own name cannot log in until it is registered.
    actor = args.actor or os.environ.get("HUBBUB_AS", "")
    is_self = actor.removeprefix("@").lower() == args.name.removeprefix("@").lower()
    with client_for(args, register=is_self) as client:
        agent = client.register(args.name)
    output.result(
        agent.to_json(), f"Registered {agent.name} ({agent.id}). Act as it with --as {agent.name}."
    )


COMMAND = Command(
    run,
    Argument("name", "1 to 32 letters, digits, _ or -"),
    about="""Create a name with its own mailbox, which fills whether or not anything runs under that
    name. Registering it again is harmless. You need none for yourself: you are your login name.""",
    examples=["hubbub register reviewer", "hubbub inbox --as reviewer"],
)
