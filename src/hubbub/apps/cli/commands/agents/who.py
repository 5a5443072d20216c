from __future__ import annotations

import textwrap
from argparse import Namespace

from hubbub.apps import text
from hubbub.apps.cli.acting import client_for
from hubbub.apps.cli.command import Command, flag
from hubbub.apps.cli.layout import TABLE_WIDTH, Line
from hubbub.apps.cli.output import Output
from hubbub.apps.cli.views.agent_view import agent_table, tables_by_project


def run(args: Namespace, output: Output) -> None:
    with client_for(args) as client:
        agents, unknown = client.roster(args.all)
    view = tables_by_project if args.all else agent_table
    output.page(
        {"agents": [agent.to_json() for agent in agents], "unknown": list(unknown)},
        lambda: view(agents) + (_footer(list(unknown)) if unknown else []),
    )


def _footer(unknown: list[str]) -> list[Line]:
    words = text.harmless(f"In the team, but never joined: {', '.join(unknown)}")
    rows = textwrap.wrap(words, TABLE_WIDTH, break_on_hyphens=False)
    return [Line(), *(Line((row, "dim")) for row in rows)]


COMMAND = Command(
    run,
    flag("--all", "every project, and offline agents too"),
    about="""List the agents that are online in this folder's project, and the members that its
    project file names, with their plans. A script is online only while one of its commands runs;
    mail to it waits in any case.""",
    examples=["hubbub who", "hubbub who --all --json"],
)
