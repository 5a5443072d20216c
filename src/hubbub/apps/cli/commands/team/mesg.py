from __future__ import annotations

from argparse import Namespace

from hubbub.apps.cli.acting import client_for, next_command
from hubbub.apps.cli.command import Argument, Command
from hubbub.apps.cli.guests import refuse_guest
from hubbub.apps.cli.output import Output


def run(args: Namespace, output: Output) -> None:
    refuse_guest(args, "the setting would end with this command")
    with client_for(args) as client:
        agent = client.set_accepting(args.answer == "y") if args.answer else client.finger().agent
    if agent.accepting:
        lines = [f"{agent.name} is mesg y: mail is announced, and others can start a talk."]
    else:
        lines = [
            f"{agent.name} is mesg n: mail waits unannounced, and talks are refused.",
            f"Undo it with {next_command(args, 'mesg y')}.",
        ]
    output.result({"name": agent.name, "accepting": agent.accepting}, *lines)


COMMAND = Command(
    run,
    Argument(
        "answer",
        "n for do not disturb, y to undo that; without it, print which",
        metavar="y|n",
        nargs="?",
        choices=("y", "n"),
    ),
    about="""Turn interruptions off or on. With `mesg n` mail still reaches your inbox, but nothing
    announces it or wakes you, and nobody can start a talk with you.""",
    examples=["hubbub mesg n", "hubbub mesg y", "hubbub mesg"],
)
