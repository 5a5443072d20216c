from __future__ import annotations

from argparse import Namespace

from hubbub.apps.cli.acting import client_for
from hubbub.apps.cli.command import Argument, Command
from hubbub.apps.cli.guests import refuse_guest
from hubbub.apps.cli.output import Output
from hubbub.apps.cli.parsing import limit_option, message_option
from hubbub.apps.cli.views.message_view import TO_SKIM, listing


def run(args: Namespace, output: Output) -> None:
    refuse_guest(args, "it has no messages to search")
    with client_for(args) as client:
        # One more than is shown, to learn whether there are earlier ones.
        found = client.search(" ".join(args.words), before=args.before, limit=args.limit + 1)
    messages = found[: args.limit]
    if not messages:
        footer = "No message has all of those words."
    else:
        footer = f"For earlier ones, add --before {messages[-1].id}" if found != messages else ""
    output.page(
        {"messages": [message.to_json() for message in messages]},
        lambda: listing(messages, client.me.id, args, TO_SKIM, footer),
    )


COMMAND = Command(
    run,
    Argument("words", "words that must all occur; 'word*' matches a prefix", nargs="+"),
    message_option("--before", "only messages older than this one"),
    limit_option(50),
    about="""Find messages in your direct mail and your channels, newest first. Letter case and
    accents do not matter. Nothing is marked read.""",
    examples=["hubbub search flaky test", "hubbub search 'migrat*' --limit 5"],
)
