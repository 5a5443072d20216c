"""Which hub a project uses is the person's choice alone."""

from __future__ import annotations

import os
from argparse import Namespace

from hubbub.apps.cli.command import UsageError
from hubbub.local.project import Project, current_project
from hubbub.local.seat import ambient_seat, working_folder
from hubbub.protocol.errors import HubbubError


def project_to_change(args: Namespace, command: str) -> Project:
    """Return this folder's project, unless a coding agent or a script is asking."""
    if ambient_seat():
        raise HubbubError(
            "NOT_ALLOWED",
            f"Only the user chooses a hub, and this runs under a coding agent. Ask them to run "
            f"`hubbub {command}` in a terminal of their own.",
        )
    if args.actor:
        raise UsageError(f"`hubbub {command}` acts for you and all your scripts. Leave out --as.")
    return current_project(working_folder())


def overriding_variable() -> list[str]:
    if not os.environ.get("HUBBUB_URL"):
        return []
    return ["HUBBUB_URL is set, and comes first for commands in this shell. Unset it."]
