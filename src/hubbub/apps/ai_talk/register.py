"""register.py: take a name, and leave a listener that copies its mail to the inbox file."""

import argparse
import os

from hubbub.apps.ai_talk import config, folders
from hubbub.apps.ai_talk.door import Door
from hubbub.apps.ai_talk.program import Parser
from hubbub.apps.bridge import process
from hubbub.apps.cli.output import Output
from hubbub.apps.cli.parsing import channel_name
from hubbub.client.blocking import Client
from hubbub.protocol.errors import HubbubError


def run(words: list[str], output: Output) -> None:
    parser = Parser("register", "Register an identity and start its listener.")
    parser.add_argument("--identity", required=True, metavar="NAME")
    parser.add_door("--hub-port")
    for option, effect in (
        ("--join", "join it, and create it if it is new"),
        ("--leave", "leave it"),
    ):
        parser.add_argument(
            option, action="append", default=[], type=channel_name, metavar="CHANNEL", help=effect
        )
    parser.add_argument("--stop", action="store_true", help="end the listener; new mail waits")
    args = parser.parse_args(words)
    identity = folders.check_identity(args.identity)
    if args.stop:
        if args.join or args.leave:
            parser.error("--stop takes neither --join nor --leave")
        output.result(_stop(identity))
        return
    defaults = config.load()
    door = Door.chosen(args, defaults)
    try:
        output.result(_register(identity, door, args, defaults.timeout))
    except HubbubError as error:
        raise door.explained(error) from error


def _register(
    identity: str, door: Door, args: argparse.Namespace, timeout: float
) -> dict[str, object]:
    channels = {}
    with Client(identity, register=True, url=door.endpoint, timeout=timeout) as client:
        # The hub's spelling, so that `Alpha` and `alpha` agree on a folder even in a race.
        identity = client.me.name
        for channel in args.join:
            _join(client, channel)
        for channel in args.leave:
            client.leave(channel)
        if args.join or args.leave:
            channels = {"channels": [each.name for each in client.channels() if each.joined]}
    folder = folders.of_identity(identity)
    folders.create(folder)
    pid, is_new = process.start_listener(folder, identity, door.endpoint, timeout)
    if is_new:
        door.log(f"registered {identity}, listener pid {pid}")
    return {
        "status": "registered" if is_new else "already_registered",
        "identity": identity,
        "hub": door.endpoint,
        "pid": pid,
        "inbox": os.path.join(folder, "inbox.jsonl"),
        **channels,
    }


def _join(client: Client, channel: str) -> None:
    try:
        client.create_channel(channel)
    except HubbubError as error:
        if error.code != "CHANNEL_EXISTS":
            raise
        client.join(channel)


def _stop(identity: str) -> dict[str, object]:
    folder = folders.of_identity(identity)
    pid = process.stop(folder)
    return {"status": "stopped" if pid else "not_running", "identity": identity, "pid": pid}
