from __future__ import annotations

from hubbub.apps.cli.acting import client_for, next_command, refuse_guest
from hubbub.apps.cli.command import Argument, Command, flag
from hubbub.apps.cli.layout import counted
from hubbub.apps.cli.output import Output
from hubbub.apps.cli.parsing import limit_option, seconds
from hubbub.apps.cli.views import message_view

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace


def run(args: Namespace, output: Output) -> None:
    refuse_guest(args, "nobody can have written to it")
    with client_for(args) as client:
        inbox = client.inbox(wait=args.wait, limit=args.limit)
        if not inbox.messages:
            output.result(inbox.to_json(), f"No unread mail for {client.me.name}.")
            return
        unread = inbox.unread if args.peek else inbox.unread - len(inbox.messages)
        footer = f"{counted(unread, 'message')} still unread: {next_command(args, 'inbox')}"
        output.page(
            {**inbox.to_json(), "unread": unread},
            lambda: message_view.listing(
                inbox.messages, client.me.id, args, message_view.TO_READ, footer if unread else ""
            ),
        )
        # Marked after printing, so that mail stays unread if printing fails.
        if not args.peek:
            client.mark_read(*inbox.messages)


COMMAND = Command(
    run,
    flag("--peek", "leave the mail unread"),
    Argument(
        "--wait",
        "if there is no mail, wait this long for some",
        metavar="SECONDS",
        type=seconds,
        default=0,
    ),
    limit_option(None),
    about="""Print unread direct mail and posts in your channels: urgent direct mail first, then the
    oldest. They are marked read once they have been printed. A long body is cut short, except with
    --json. A wait that runs out is not a failure.""",
    examples=["hubbub inbox", "hubbub inbox --peek", "hubbub inbox --as reviewer --wait 60 --json"],
)
