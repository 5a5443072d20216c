"""Choosing which hub a project uses, which only the person may do."""

import os
import sys
from argparse import Namespace

from hubbub.apps.cli.command import Argument, Command, UsageError, flag
from hubbub.apps.cli.output import Output
from hubbub.client.manage import join_link
from hubbub.client.manage.join_link import JoinLink
from hubbub.client.trust import joined_hubs
from hubbub.client.trust.joined_hubs import JoinedHub
from hubbub.hosts.table import ambient_seat
from hubbub.local.home import Home
from hubbub.local.project import Project, current_project, relay_at
from hubbub.local.seat import working_folder
from hubbub.protocol.errors import HubbubError


def _project_to_change(args: Namespace, command: str) -> Project:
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


def _overriding_variable() -> list[str]:
    if not os.environ.get("HUBBUB_URL"):
        return []
    return ["HUBBUB_URL is set, and comes first for commands in this shell. Unset it."]


def connect(args: Namespace, output: Output) -> None:
    project, home = _project_to_change(args, "connect"), Home()
    hub = joined_hubs.for_project(home, project)
    if args.link:
        # Someone may paste the whole `hubbub connect` command in place of its link.
        link = join_link.parse(" ".join(args.link))
    elif hub is None and (relay := relay_at(working_folder())):
        link = _approved(home, join_link.parse(relay), args, output)
    else:
        _report(output, project, hub)
        return
    # Here, so that showing the connection waits for neither TLS nor keys.
    from hubbub.client.manage.joining import join

    joined = join(home, link, args.name and args.name.removeprefix("@"), args.allow_plain)
    joined_hubs.connect(home, project, joined)
    notes = ["Your commands and coding agents here use it from now on. Try `hubbub who --all`."]
    if hub and hub.url != joined.url:
        notes.append(f"It takes the place of {hub.url}.")
    if args.name and args.name.removeprefix("@").lower() != joined.name.lower():
        notes.append(f"The hub calls you {joined.name}. `hubbub rename` changes that.")
    _report(output, project, joined, *notes)


def _approved(home: Home, link: JoinLink, args: Namespace, output: Output) -> JoinLink:
    """Return the project file's hub, if the person agrees to it."""
    proposal = f"The project file proposes the hub at {link.url}, which would see your mail."
    if not args.yes:
        answer = ""
        if not output.as_json and sys.stdin and sys.stdin.isatty():
            output.progress(proposal, "Connect this project to it? [y/N]")
            answer = sys.stdin.readline().strip().lower()
        if answer not in ("y", "yes"):
            raise HubbubError(
                "NOT_ALLOWED",
                f"{proposal} It is not approved. If you trust it, run `hubbub connect --yes`.",
                {"url": link.url},
            )
    # Whoever commits to the project must not replace the certificate of a hub already joined.
    return JoinLink(link.url) if joined_hubs.at(home, link.url, or_left=True) else link


def _report(output: Output, project: Project, hub: JoinedHub | None, *notes: str) -> None:
    data = {name: getattr(hub, name, None) for name in ("url", "pin", "name")}
    line = (
        f"The project {project.name} is connected to {hub.url}, where you are {hub.name}."
        if hub
        else f"The project {project.name} uses your local hub. "
        "To join a team, run `hubbub connect LINK` with a link from its operator."
    )
    output.result(
        {"connected": bool(hub), "project": project.id, **data},
        *(line, *notes, *_overriding_variable()),
    )


CONNECT = Command(
    connect,
    Argument("link", "a link from `hubbub invite`, or the address of a hub you are on", nargs="*"),
    Argument("--name", "your name on the hub (default: your login name)", metavar="NAME"),
    flag("--yes", "approve the project file's relay without a question"),
    flag("--allow-plain", "accept a ws:// hub on another machine"),
    about="""Connect this project to a team's hub. From then on your commands, scripts and coding
    agents here use that hub. With no link it shows the connection, or asks whether to use the
    relay that the project file names. HUBBUB_URL=local still reaches your own hub.""",
    examples=[
        "hubbub connect wss://hub.example.org:6667/join/TOKEN --name ada",
        "hubbub connect wss://hub.example.org:6667",
        "hubbub connect",
    ],
)


def disconnect(args: Namespace, output: Output) -> None:
    project, home = _project_to_change(args, "disconnect"), Home()
    hub = joined_hubs.for_project(home, project)
    lines = [f"The project {project.name} already uses your local hub."]
    if hub:
        joined_hubs.disconnect(home, project)
        lines = [
            f"The project {project.name} uses your local hub again.",
            f"Your name and mail stay on the team's. To go back, run `hubbub connect {hub.url}`.",
        ]
    data = {"project": project.id, "disconnected": hub.url if hub else None}
    output.result(data, *lines, *_overriding_variable())


DISCONNECT = Command(
    disconnect,
    about="""Return this project to your local hub. It needs no network. Your key stays on the
    team's hub, so coming back needs no new link.""",
    examples=["hubbub disconnect"],
)
