from __future__ import annotations

from argparse import Namespace

from hubbub.apps.cli.acting import client_for
from hubbub.apps.cli.command import Argument, Command
from hubbub.apps.cli.guests import refuse_guest
from hubbub.apps.cli.output import Output
from hubbub.apps.cli.parsing import message_id


def run(args: Namespace, output: Output) -> None:
    refuse_guest(args, "it has sent nothing that it could withdraw")
    with client_for(args) as client:
        sent = client.withdraw(args.id)
    output.result(sent.to_json(), f"Withdrew {sent.id}. {sent.note or ''}".rstrip())


COMMAND = Command(
    run,
    Argument("id", "a message that you sent", type=message_id),
    about="""Take back a message. This fails once anyone has read it. To send a correction in the
    same step, use `hubbub send --replace ID`.""",
    examples=["hubbub withdraw m12"],
)
