from __future__ import annotations

from argparse import Namespace

from hubbub.apps.cli.acting import client_for
from hubbub.apps.cli.command import Argument, Command
from hubbub.apps.cli.guests import refuse_guest
from hubbub.apps.cli.output import Output
from hubbub.apps.cli.parsing import message_id


def run(args: Namespace, output: Output) -> None:
    refuse_guest(args, "it has no messages to delete")
    with client_for(args) as client:
        client.delete(args.id)
    output.result({"id": args.id, "deleted": True}, f"Deleted {args.id}.")


COMMAND = Command(
    run,
    Argument("id", "a direct message, or a channel message of your own", type=message_id),
    about="""Remove a direct message from your inbox, history and search. If you sent it and it
    is still unread, it is withdrawn as well; otherwise the other side keeps it until they delete it
    too. A channel message is removed for everyone.""",
    examples=["hubbub delete m12"],
)
