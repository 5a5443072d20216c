from __future__ import annotations

from argparse import Namespace

from hubbub.apps.cli.acting import client_for
from hubbub.apps.cli.command import Argument, Command
from hubbub.apps.cli.guests import refuse_guest
from hubbub.apps.cli.output import Output


def run(args: Namespace, output: Output) -> None:
    refuse_guest(args, "a new name would end with this command")
    with client_for(args) as client:
        former = client.me.name
        agent = client.rename(args.name)
    output.result(
        {"name": agent.name, "id": agent.id},
        f"{former} is now {agent.name}. Mail to the old name still arrives.",
    )


COMMAND = Command(
    run,
    Argument("name", "the new name"),
    about="""Change your name, or with --as a script's. The id and the mail stay, and the old name
    still routes until someone else takes it.""",
    examples=["hubbub rename ada", "hubbub rename critic --as reviewer"],
)
