from __future__ import annotations

from argparse import Namespace

from hubbub.apps.cli.command import Argument, Command
from hubbub.apps.cli.commands.about.shells import SCRIPTS
from hubbub.apps.cli.output import Output


def run(args: Namespace, output: Output) -> None:
    script = SCRIPTS[args.shell]()
    output.result({"shell": args.shell, "script": script}, *script.splitlines())


COMMAND = Command(
    run,
    Argument("shell", "bash, zsh or fish", choices=tuple(SCRIPTS)),
    about="Print a script that makes a shell complete hubbub's commands and options.",
    examples=[
        'eval "$(hubbub completion bash)"      # in ~/.bashrc',
        'eval "$(hubbub completion zsh)"       # in ~/.zshrc, after compinit',
        "hubbub completion fish > ~/.config/fish/completions/hubbub.fish",
    ],
    missing_hint="Name bash, zsh or fish.",
)
