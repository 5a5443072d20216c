from argparse import Namespace

from hubbub.apps.cli.acting import client_for
from hubbub.apps.cli.command import Argument, Command
from hubbub.apps.cli.output import Output


def run(args: Namespace, output: Output) -> None:
    with client_for(args) as client:
        lifted = client.unpause(args.name)
    lines = [f"Lifted {brake}." for brake in lifted] or ["No brake was on."]
    output.result({"lifted": lifted}, *lines)


COMMAND = Command(
    run,
    Argument("name", "one of your agents; without it, all of them", nargs="?"),
    about="""Lift the brakes on your coding agents: a paused exchange among some of them, and the
    limits on waking one and on keeping it from stopping. An agent cannot do this for itself.""",
    examples=["hubbub unpause", "hubbub unpause reviewer"],
)
