from __future__ import annotations

from argparse import Namespace

from hubbub.apps.cli.command import Argument, Command
from hubbub.apps.cli.main import find
from hubbub.apps.cli.manual import print_help
from hubbub.apps.cli.output import Output


def run(args: Namespace, output: Output) -> None:
    path: list[str] = []
    found = find(args.command, path)
    print_help(path, found, output)


COMMAND = Command(
    run,
    Argument("command", "the command to explain; without it, list them all", nargs="*"),
    about="Explain a command. `hubbub COMMAND --help` does the same.",
    examples=["hubbub help send", "hubbub help channel invite"],
)
