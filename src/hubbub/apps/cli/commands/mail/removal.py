"""Taking a message back, or removing it."""

from argparse import Namespace

from hubbub.apps.cli.acting import client_for, refuse_guest
from hubbub.apps.cli.command import Argument, Command
from hubbub.apps.cli.output import Output
from hubbub.apps.cli.parsing import message_id


def withdraw(args: Namespace, output: Output) -> None:
    refuse_guest(args, "it has sent nothing that it could withdraw")
    with client_for(args) as client:
        sent = client.withdraw(args.id)
    output.result(sent.to_json(), f"Withdrew {sent.id}. {sent.note or ''}".rstrip())


WITHDRAW = Command(
    withdraw,
    Argument("id", "a message that you sent", type=message_id),
    about="""Take back a message. This fails once anyone has read it. To send a correction in the
    same step, use `hubbub send --replace ID`.""",
    examples=["hubbub withdraw m12"],
)


def delete(args: Namespace, output: Output) -> None:
    refuse_guest(args, "it has no messages to delete")
    with client_for(args) as client:
        client.delete(args.id)
    output.result({"id": args.id, "deleted": True}, f"Deleted {args.id}.")


DELETE = Command(
    delete,
    Argument("id", "a direct message, or a channel message of your own", type=message_id),
    about="""Remove a direct message from your inbox, history and search. If you sent it and it
    is still unread, it is withdrawn as well; otherwise the other side keeps it until they delete it
    too. A channel message is removed for everyone.""",
    examples=["hubbub delete m12"],
)
