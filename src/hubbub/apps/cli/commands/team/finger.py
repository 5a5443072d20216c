from __future__ import annotations

from argparse import Namespace

from hubbub.apps.cli.acting import client_for
from hubbub.apps.cli.command import Argument, Command
from hubbub.apps.cli.guests import refuse_guest
from hubbub.apps.cli.output import Output
from hubbub.apps.cli.views.agent_view import profile_lines


def run(args: Namespace, output: Output) -> None:
    if args.name is None:
        refuse_guest(args, "there is nothing to show about it; name someone else")
    with client_for(args) as client:
        profile = client.finger(args.name)
    output.page(profile.to_json(), lambda: profile_lines(profile))


COMMAND = Command(
    run,
    Argument("name", "a name or an @id; without it, you", nargs="?"),
    about="""Show one agent or person in full: where they work, their whole plan, the files they
    have claimed, and a person's coding agents.""",
    examples=["hubbub finger claude-api", "hubbub finger"],
)
