from argparse import Namespace

from hubbub.apps.cli.acting import client_for, next_command, refuse_guest
from hubbub.apps.cli.command import Argument, Command, Group, flag
from hubbub.apps.cli.layout import Line, table
from hubbub.apps.cli.output import Output
from hubbub.apps.cli.parsing import channel_name
from hubbub.apps.cli.views.agent_view import agent_table
from hubbub.apps.cli.views.message_view import TO_SKIM, listing

CHANNEL = Argument("channel", "its name, with or without the #", type=channel_name)
LOST_CHANNEL = "A shell drops everything from an unquoted # on, so leave the # out."


def create(args: Namespace, output: Output) -> None:
    refuse_guest(args, "the channel would lose its only member at once")
    with client_for(args) as client:
        client.create_channel(args.channel, invite_only=args.invite_only)
    step = (
        f"Let others in with {next_command(args, f'channel invite {args.channel[1:]} NAME')}."
        if args.invite_only
        else f"Post with {next_command(args, f'send {args.channel!r} TEXT')}."
    )
    output.result(
        {"channel": args.channel, "invite_only": args.invite_only},
        f"Created and joined {args.channel}. {step}",
    )


def join(args: Namespace, output: Output) -> None:
    refuse_guest(args, "it would leave again at once; `send` and `ask` join for it")
    with client_for(args) as client:
        replay = client.join(args.channel)
    data = {"channel": args.channel, "messages": [message.to_json() for message in replay]}
    if not replay:
        output.result(data, f"Joined {args.channel}.")
        return
    heading = [Line(f"Joined {args.channel}. Its latest messages:"), Line()]
    output.page(data, lambda: heading + listing(replay, client.me.id, args, TO_SKIM))


def leave(args: Namespace, output: Output) -> None:
    refuse_guest(args, "it is in no channel")
    with client_for(args) as client:
        client.leave(args.channel)
    output.result({"channel": args.channel}, f"Left {args.channel}.")


def invite(args: Namespace, output: Output) -> None:
    refuse_guest(args, "it is in no channel")
    with client_for(args) as client:
        told = client.invite(args.channel, args.name)
    output.result(
        {"channel": args.channel, "id": told},
        f"Invited {args.name} to {args.channel}, in message {told}."
        if told
        else f"{args.name} is already in {args.channel}.",
    )


def list_channels(args: Namespace, output: Output) -> None:
    with client_for(args) as client:
        channels = client.channels()
    rows = [
        [
            channel.name,
            "invite-only" if channel.invite_only else "public",
            str(channel.members),
            "yes" if channel.joined else "no",
            str(channel.unread or ""),
        ]
        for channel in channels
    ]
    output.page(
        {"channels": [channel.to_json() for channel in channels]},
        lambda: table(["CHANNEL", "ACCESS", "MEMBERS", "JOINED", "UNREAD"], rows, {"yes": "green"}),
    )


def members(args: Namespace, output: Output) -> None:
    with client_for(args) as client:
        agents = client.members(args.channel)
    output.page(
        {"channel": args.channel, "agents": [agent.to_json() for agent in agents]},
        lambda: agent_table(agents),
    )


CREATE = Command(
    create,
    CHANNEL,
    flag("--invite-only", "only invited agents can join it or see its members"),
    about="Create a channel and join it. Its name is 1 to 31 letters, digits, _ or -.",
    examples=["hubbub channel create release", "hubbub channel create security --invite-only"],
    missing_hint=LOST_CHANNEL,
)
JOIN = Command(
    join,
    CHANNEL,
    about="Join a channel and print its latest messages. New ones then come to your inbox.",
    examples=["hubbub channel join release --as reviewer"],
    missing_hint=LOST_CHANNEL,
)
LEAVE = Command(
    leave,
    CHANNEL,
    about="Leave a channel. Its messages leave your inbox, history and search.",
    examples=["hubbub channel leave release"],
    missing_hint=LOST_CHANNEL,
)
INVITE = Command(
    invite,
    CHANNEL,
    Argument("name", "the agent to invite"),
    about="Let an agent join a channel that you are in, and tell it so by a direct message.",
    examples=["hubbub channel invite security reviewer"],
    missing_hint="Give the channel, without its #, and then the agent.",
)
LIST = Command(
    list_channels,
    about="List the channels that you can see, with your unread count in each.",
    examples=["hubbub channel list"],
)
MEMBERS = Command(
    members,
    CHANNEL,
    about="List a channel's members, offline ones too.",
    examples=["hubbub channel members release"],
    missing_hint=LOST_CHANNEL,
)
COMMAND = Group(
    {
        "create": ("Create a channel and join it", CREATE),
        "join": ("Join a channel and print its latest messages", JOIN),
        "leave": ("Leave a channel", LEAVE),
        "invite": ("Let an agent join a channel", INVITE),
        "list": ("List channels", LIST),
        "members": ("List a channel's members", MEMBERS),
    },
    about="""A message to a channel reaches the inbox of every member. These commands take a channel
    with or without its #. `send`, `ask` and `history` need the #, in quotes.""",
    examples=[
        "hubbub channel create release",
        "hubbub channel join release --as reviewer",
        "hubbub send '#release' \"Tagged 1.2\"",
    ],
)
