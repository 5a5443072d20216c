from __future__ import annotations

from argparse import Namespace

from hubbub.apps.cli.acting import client_for
from hubbub.apps.cli.command import Argument, Command, UsageError
from hubbub.apps.cli.guests import refuse_guest
from hubbub.apps.cli.layout import Line
from hubbub.apps.cli.output import Output
from hubbub.apps.cli.parsing import ttl_option
from hubbub.apps.cli.views.team_view import claim_lines


def run(args: Namespace, output: Output) -> None:
    if args.reason is not None and not args.paths:
        raise UsageError("PATH is missing. Name what to claim, or leave out --reason to list.")
    refuse_guest(args, "it works in no project and can hold no files")
    with client_for(args) as client:
        if args.paths:
            claims = client.claim(*args.paths, ttl=args.ttl, reason=args.reason)
        else:
            claims = client.claims()
    output.page(
        {"claims": [claim.to_json() for claim in claims]},
        lambda: claim_lines(claims) or [Line("Nothing is claimed in this project.")],
    )


COMMAND = Command(
    run,
    Argument("paths", "files, folders or quoted globs", metavar="PATH", nargs="*"),
    ttl_option("how long the claim lasts"),
    Argument("--reason", "what others are told", metavar="TEXT"),
    about="""Tell the project that you are changing these paths, or without any list its claims.
    Claim a path again to renew it. If one overlaps another agent's claim, none is claimed. A claim
    advises: a coding agent is warned before it edits the path, but nothing is locked.""",
    examples=[
        'hubbub claim src/auth --reason "Moving to sessions"',
        "hubbub claim 'docs/**/*.md' --ttl 600",
        "hubbub claim",
    ],
)
