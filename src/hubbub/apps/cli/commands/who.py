from __future__ import annotations

from argparse import Namespace

from hubbub.apps.cli.acting import client_for
from hubbub.apps.cli.agent_view import agent_table
from hubbub.apps.cli.command import Command, flag
from hubbub.apps.cli.output import Output


def run(args: Namespace, output: Output) -> None:
    with client_for(args) as client:
        agents = client.who(args.all)
    output.page({"agents": [agent.to_json() for agent in agents]}, lambda: agent_table(agents))


COMMAND = Command(
    run,
    flag("--all", "every project, and offline agents too"),
    about="""List the agents that are online in this folder's project. A script is online only while
    one of its commands runs; mail to it waits in any case.""",
    examples=["hubbub who", "hubbub who --all --json"],
)
