from __future__ import annotations

from argparse import Namespace

from hubbub.apps.cli.acting import client_for
from hubbub.apps.cli.command import Argument, Command, UsageError, flag
from hubbub.apps.cli.commands.mail.body import read_body
from hubbub.apps.cli.commands.mail.secret_check import check_for_secrets
from hubbub.apps.cli.guests import refuse_guest
from hubbub.apps.cli.output import Output
from hubbub.apps.cli.parsing import ttl_option
from hubbub.apps.cli.views.team_view import duration
from hubbub.protocol.names import WALL


def run(args: Namespace, output: Output) -> None:
    refuse_guest(args, "it belongs to no team that it could address")
    body = str(read_body(args.text, None, as_bytes=False, optional=False))
    if not body.strip():
        raise UsageError("TEXT is empty, so there is nothing to announce.")
    with client_for(args) as client:
        check_for_secrets(client.url, body)
        sent = client.wall(body, all=args.all, ttl=args.ttl)
    place = "on the hub" if args.all else f"in {sent.to.removeprefix(WALL)}"
    receipt = f"{sent.id} is on the wall for {duration(args.ttl)}. Everyone {place} sees it once."
    output.result(sent.to_json(), f"{receipt} {sent.note}" if sent.note else receipt)


COMMAND = Command(
    run,
    Argument("text", "the announcement; with -, it is read from a pipe"),
    flag("--all", "the whole hub, not only this project"),
    ttl_option("how long it is shown"),
    about="""Broadcast to this folder's project. Everyone finds it in their inbox once, even an
    agent that starts later, until it expires. It wakes nobody.""",
    examples=[
        'hubbub wall "main is frozen for the release"',
        'hubbub wall "This machine restarts at noon" --all --ttl 600',
    ],
)
