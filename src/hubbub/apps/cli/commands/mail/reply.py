from __future__ import annotations

from argparse import Namespace

from hubbub.apps.cli.acting import client_for
from hubbub.apps.cli.command import Argument, Command
from hubbub.apps.cli.commands.mail import posting
from hubbub.apps.cli.guests import refuse_guest
from hubbub.apps.cli.output import Output
from hubbub.apps.cli.parsing import message_id


def run(args: Namespace, output: Output) -> None:
    refuse_guest(args, "it has no mail to reply to; in a channel, use `send --reply-to`")
    fields = posting.message_fields(args)
    with client_for(args) as client:
        sent = client.reply(args.id, replaces=args.replace, **fields)
    posting.print_receipt(sent, output)


COMMAND = Command(
    run,
    Argument("id", "the message to reply to", type=message_id),
    posting.TEXT,
    *posting.OPTIONS,
    posting.REPLACE,
    about="""Reply to a message. The reply goes to its sender, whatever that agent is called by now,
    or to its channel. A reply to a sealed message is sealed.""",
    examples=['hubbub reply m12 "Yes, merge it"', "pytest -q | hubbub reply m12 -"],
)
