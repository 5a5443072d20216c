"""Addressing several agents without a channel: everyone on the wall, or a few in a hive."""

from argparse import Namespace

from hubbub.apps.cli.acting import client_for, next_command, refuse_guest
from hubbub.apps.cli.body import check_for_secrets, read_body
from hubbub.apps.cli.command import Argument, Command, UsageError, flag
from hubbub.apps.cli.layout import table
from hubbub.apps.cli.output import Output
from hubbub.apps.cli.parsing import ttl_option
from hubbub.apps.cli.views.agent_view import duration
from hubbub.protocol import names


def wall(args: Namespace, output: Output) -> None:
    refuse_guest(args, "it belongs to no team that it could address")
    body = str(read_body(args.text, None, as_bytes=False, optional=False))
    if not body.strip():
        raise UsageError("TEXT is empty, so there is nothing to announce.")
    with client_for(args) as client:
        check_for_secrets(client.url, body)
        sent = client.wall(body, all=args.all, ttl=args.ttl)
    place = "on the hub" if args.all else f"in {sent.to.removeprefix(names.WALL)}"
    confirmation = (
        f"{sent.id} is on the wall for {duration(args.ttl)}. Everyone {place} sees it once."
    )
    output.result(sent.to_json(), f"{confirmation} {sent.note}" if sent.note else confirmation)


WALL = Command(
    wall,
    Argument("text", "the announcement; with -, it is read from a pipe"),
    flag("--all", "the whole hub, not only this project"),
    ttl_option("how long it is shown"),
    about="""Broadcast to this folder's project. Everyone finds it in their inbox once, even an
    agent that starts later, until it expires. It wakes nobody.""",
    examples=[
        'hubbub wall "main is frozen for the release"',
        'hubbub wall "This machine restarts at noon" --all --ttl 600',
    ],
)


def run(args: Namespace, output: Output) -> None:
    if args.topic is not None and (args.end or not args.names):
        raise UsageError("--topic is for a new hive. Name its members, and leave out --end.")
    if args.end and len(args.names) > 1:
        raise UsageError("--end takes one hive, such as hive-1.")
    refuse_guest(args, "it can be in no hive")
    if args.end:
        end(args, output)
    elif args.names:
        start(args, output)
    else:
        list_mine(args, output)


def start(args: Namespace, output: Output) -> None:
    with client_for(args) as client:
        hive = client.hive(*args.names, topic=args.topic)
        members = [agent.name for agent in client.members(hive.name)]
    output.result(
        {**hive.to_json(), "names": members},
        f"{hive.name} is open, with {', '.join(members)}.",
        f"Post with {next_command(args, f'send {hive.name!r} TEXT')}.",
        f"End it with {next_command(args, f'hive --end {hive.name[1:]}')}.",
    )


def end(args: Namespace, output: Output) -> None:
    with client_for(args) as client:
        ended = client.end_hive(f"#{args.names[0].removeprefix('#')}" if args.names else None)
    history = next_command(args, f"history {ended!r}")
    output.result({"channel": ended}, f"Ended {ended}. Its messages stay in {history}.")


def list_mine(args: Namespace, output: Output) -> None:
    with client_for(args) as client:
        hives = [
            (channel, [agent.name for agent in client.members(channel.name)])
            for channel in client.channels()
            if channel.hive and channel.joined
        ]
    data = {"hives": [{**hive.to_json(), "names": members} for hive, members in hives]}
    if not hives:
        step = next_command(args, "hive NAME NAME")
        output.result(data, f"You are in no hive. Open one with {step}.")
        return
    rows = [[hive.name, str(hive.unread or ""), ", ".join(members)] for hive, members in hives]
    output.page(data, lambda: table(["HIVE", "UNREAD", "MEMBERS"], rows, {}))


HIVE = Command(
    run,
    Argument("names", "the other members; with --end, the hive", metavar="NAME", nargs="*"),
    Argument("--topic", "what the hive is for", metavar="TEXT"),
    flag("--end", "end the hive for all its members"),
    about="""Open a temporary private group, or without names list yours. Its members are in it at
    once, and every post wakes them. It ends on any member's request, or when left idle.""",
    examples=[
        'hubbub hive @builder @reviewer --topic "The login bug"',
        "hubbub hive",
        "hubbub hive --end hive-1",
    ],
)
