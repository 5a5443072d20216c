from __future__ import annotations

from argparse import Namespace

from hubbub.apps.cli.acting import client_for
from hubbub.apps.cli.command import Argument, Command
from hubbub.apps.cli.guests import refuse_guest
from hubbub.apps.cli.output import Output


def run(args: Namespace, output: Output) -> None:
    refuse_guest(args, "it owns no script")
    with client_for(args) as client:
        agent = client.retire(args.name)
    output.result(
        {"name": agent.name, "id": agent.id},
        f"Retired {agent.name}. Any unread mail went back to its senders.",
    )


COMMAND = Command(
    run,
    Argument("name", "a registered script"),
    about="Free a script's name for others, and return its unread mail to the senders.",
    examples=["hubbub retire reviewer"],
)
