from __future__ import annotations

from argparse import Namespace

from hubbub.apps.cli.acting import client_for
from hubbub.apps.cli.command import Argument, Command
from hubbub.apps.cli.guests import refuse_guest
from hubbub.apps.cli.output import Output


def run(args: Namespace, output: Output) -> None:
    refuse_guest(args, "it holds no claims")
    with client_for(args) as client:
        released = client.release(*args.paths, holder=args.holder)
        me = client.me.id
    lines = [
        f"Released {claim.path}" + ("" if claim.holder_id == me else f" (held by {claim.holder})")
        for claim in released
    ]
    output.result(
        {"claims": [claim.to_json() for claim in released]},
        *lines or ["Nothing was released. `hubbub claim` lists who holds what."],
    )


COMMAND = Command(
    run,
    Argument("paths", "release the claims that overlap these", metavar="PATH", nargs="*"),
    Argument("--holder", "release the claims of this agent of yours", metavar="NAME"),
    about="""Give up your claims: those that overlap the paths, or all of them. A person who gives
    paths or --holder also frees the claims of their coding agents, such as one that crashed.""",
    examples=["hubbub release", "hubbub release src/auth", "hubbub release --holder claude-api"],
)
