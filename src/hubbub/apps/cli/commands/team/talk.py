import os
import sys
from argparse import Namespace
from dataclasses import asdict

from hubbub.apps.cli.acting import client_for, refuse_guest
from hubbub.apps.cli.command import Argument, Command, UsageError
from hubbub.apps.cli.layout import Line, table
from hubbub.apps.cli.output import Output
from hubbub.apps.talk import partners


def run(args: Namespace, output: Output) -> None:
    refuse_guest(args, "it has no conversations to return to")
    interactive = _has_terminal() and not output.as_json
    with client_for(args) as client:
        name = args.partner
        if name is None:
            found = partners.conversations(client)
            if not (interactive and found):
                output.page({"conversations": list(map(asdict, found))}, lambda: _table(found))
                return
            _prepare_textual()
            from hubbub.apps.talk.picker import Picker

            if (name := Picker(found).run()) is None:
                return
        elif not interactive:
            raise UsageError(
                "A talk needs a terminal, and has no --json. "
                "From a script, use `hubbub send` and `hubbub inbox`."
            )
        partner = partners.enter(client, name)
        _prepare_textual()
        from hubbub.apps.talk.app import converse

    converse(partner, args.actor)


def _has_terminal() -> bool:
    # Textual reads standard input and draws on standard error.
    streams = (sys.stdin, sys.stdout, sys.stderr)
    return all(stream and stream.isatty() for stream in streams) and os.getenv("TERM") != "dumb"


def _prepare_textual() -> None:
    # Read on import. At Textual's own 60 frames a second, a message waits up to 17 ms to be drawn.
    os.environ.setdefault("TEXTUAL_FPS", "240")
    # Textual would believe these over the terminal, and they go stale when a pane is split.
    for name in ("LINES", "COLUMNS"):
        os.environ.pop(name, None)


def _table(found: list[partners.Partner]) -> list[Line]:
    if not found:
        return [Line("Nobody else is here yet. `hubbub who --all` lists those who are offline.")]
    rows = [
        [each.name, each.kind, each.state, str(each.unread or ""), each.plan or ""]
        for each in found
    ]
    return table(["NAME", "KIND", "STATE", "UNREAD", "PLAN"], rows, {"online": "green"})


COMMAND = Command(
    run,
    Argument("partner", "an agent, a '#channel' or a hive", metavar="WITH", nargs="?"),
    about="""Converse in real time. Enter sends, Ctrl-J adds a line, PgUp reads back and Ctrl-D
    leaves. Without a name, pick from your conversations; with --json or in a pipe, they are
    printed.""",
    examples=["hubbub talk reviewer", "hubbub talk '#release'", "hubbub talk hive", "hubbub talk"],
)
