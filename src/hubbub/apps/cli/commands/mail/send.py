from __future__ import annotations

from argparse import Namespace

from hubbub.apps.cli.acting import client_for
from hubbub.apps.cli.command import Argument, Command
from hubbub.apps.cli.commands.mail import posting
from hubbub.apps.cli.guests import join_to_post, refuse_guest
from hubbub.apps.cli.output import Output
from hubbub.apps.cli.parsing import message_option


def run(args: Namespace, output: Output) -> None:
    if args.replace:
        refuse_guest(args, "it has sent nothing that it could replace")
    if args.reply_to and not args.to.startswith("#"):
        refuse_guest(args, "it has no direct mail to reply to")
    fields = posting.message_fields(args)
    with client_for(args) as client:
        join_to_post(client, args)
        sent = client.send(args.to, reply_to=args.reply_to, replaces=args.replace, **fields)
    posting.print_receipt(sent, output)


COMMAND = Command(
    run,
    Argument("to", posting.TO_HELP),
    posting.TEXT,
    *posting.OPTIONS,
    message_option("--reply-to", "answer this message, in its thread"),
    posting.REPLACE,
    about="""Send a message. When this succeeds the message is on disk, and it waits there if the
    recipient is away. The body is never altered.""",
    examples=[
        'hubbub send reviewer "The tests pass"',
        "hubbub send '#release' \"Tagged 1.2, @reviewer\"",
        "git diff | hubbub send reviewer -",
        'hubbub send reviewer "It crashed" --attach core.log --urgent',
        'hubbub send reviewer "Use main after all" --replace m12',
    ],
    missing_hint=posting.LOST_CHANNEL,
)
