from __future__ import annotations

from argparse import Namespace

from hubbub.apps.cli.command import Command
from hubbub.apps.cli.commands.hub.approval import overriding_variable, project_to_change
from hubbub.apps.cli.output import Output
from hubbub.client.manage import teams
from hubbub.local.home import Home


def run(args: Namespace, output: Output) -> None:
    project, home = project_to_change(args, "disconnect"), Home()
    team = teams.for_project(home, project)
    lines = [f"The project {project.name} already uses your local hub."]
    if team:
        teams.disconnect(home, project)
        lines = [
            f"The project {project.name} uses your local hub again.",
            f"Your name and mail stay on the team's. To go back, run `hubbub connect {team.url}`.",
        ]
    data = {"project": project.id, "disconnected": team.url if team else None}
    output.result(data, *lines, *overriding_variable())


COMMAND = Command(
    run,
    about="""Return this project to your local hub. It needs no network. Your key stays on the
    team's hub, so coming back needs no new link.""",
    examples=["hubbub disconnect"],
)
