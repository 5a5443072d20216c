import os
from argparse import Namespace
from collections.abc import Callable

from hubbub.apps.ai_talk import skill
from hubbub.apps.cli.command import Argument, Command, Group, UsageError
from hubbub.apps.cli.output import Output, warn
from hubbub.apps.setup import launcher
from hubbub.apps.setup.choosing import choose, installations, shortened
from hubbub.protocol.errors import HubbubError


def install(args: Namespace, output: Output) -> None:
    folders = _folders(args)
    for change in (skill.check_ours, skill.install):
        _apply(change, folders)
    if launcher.is_temporary():
        warn("this hubbub is in a cache, and the scripts end with it. Use `uv tool install`.")
    lines = [f"Installed the ai-talk skill in {shortened(each)}." for each in folders]
    output.result({"installed": folders}, *lines)


def remove(args: Namespace, output: Output) -> None:
    folders = _folders(args)
    _apply(skill.check_ours, folders)
    removed = _apply(skill.remove, folders)
    lines = [f"Removed the ai-talk skill from {shortened(each)}." for each in removed]
    output.result({"removed": removed}, *lines or ["The ai-talk skill is not installed."])


def _folders(args: Namespace) -> list[str]:
    if args.dir is not None:
        if args.host or not args.dir:
            raise UsageError("Give --dir a folder, or give --host, but not both.")
        parents = [os.path.abspath(os.path.expanduser(args.dir))]
    else:
        chosen = choose(args.host) if args.host else [it for it in installations() if it.is_present]
        if not (parents := [each.skills_folder for each in chosen if each.skills_folder]):
            advice = "Found no coding host that takes this skill. Give --host or --dir."
            raise HubbubError("SETUP_FAILED", advice)
    return [os.path.join(parent, skill.NAME) for parent in dict.fromkeys(parents)]


def _apply(change: Callable[[str], object], folders: list[str]) -> list[str]:
    """Return the folders for which `change` returned something true."""
    try:
        return [folder for folder in folders if change(folder)]
    except OSError as error:
        raise HubbubError(
            "FILE_ERROR", f"Cannot use {error.filename}: {error.strerror}. Fix that, or use --dir."
        ) from error


WITH_SKILLS = [each.host.name for each in installations() if each.skills_folder]
OPTIONS = (
    Argument(
        "--host",
        "only this host; repeatable (default: each one found)",
        choices=WITH_SKILLS,
        action="append",
        default=[],
    ),
    Argument("--dir", "a skills folder to use instead of a host's", metavar="DIR"),
)
INSTALL = Command(
    install,
    *OPTIONS,
    about="""Write SKILL.md and the five scripts to ai-talk/ in a host's skills folder. The scripts
    run this copy of hubbub, so install them again if it moves.""",
    examples=["hubbub skill install", "hubbub skill install --dir skills"],
)
REMOVE = Command(
    remove,
    *OPTIONS,
    about="Remove the files that `hubbub skill install` wrote. Mail and ~/.ai-talk stay.",
    examples=["hubbub skill remove", f"hubbub skill remove --host {WITH_SKILLS[0]}"],
)
COMMAND = Group(
    {"install": ("Install the ai-talk skill", INSTALL), "remove": ("Remove it", REMOVE)},
    about="Give a coding agent the ai-talk skill: five scripts, with which it needs no MCP tools.",
    examples=["hubbub skill install", "hubbub skill remove"],
)
