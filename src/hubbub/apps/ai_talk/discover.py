"""discover.py: the hub behind a door, and the identities on it. It needs no identity itself."""

from __future__ import annotations

import time
from contextlib import closing

from hubbub.apps.ai_talk import config
from hubbub.apps.ai_talk.door import Door
from hubbub.apps.ai_talk.program import Parser, to_the_second
from hubbub.apps.cli.output import Output
from hubbub.client.link import control
from hubbub.client.link.request import LinkBrokenError, checked, decode, encode
from hubbub.client.link.zeromq import ZeroMQLink
from hubbub.client.results import iso_time
from hubbub.local.home import Home
from hubbub.protocol.errors import HubbubError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hubbub.client.link.request import Frame


def run(words: list[str], output: Output) -> None:
    parser = Parser("discover", "List the hub and the identities that are registered with it.")
    parser.add_door("--hub-port")
    parser.add_argument("--channels", action="store_true", help="list the open channels too")
    args = parser.parse_args(words)
    defaults = config.load()
    door = Door.chosen(args, defaults)
    identities = [
        {**each, "registered_at": to_the_second(iso_time(each["registered_at"]))}
        for each in _listing(door, "IDENTITIES", defaults.timeout)
    ]
    # The door may be that of another home's hub, such as one in a neighbouring container.
    process = door.observe(control.status(Home())) or {"pid": None, "started": None}
    report = {"hub": {"port": door.port, **process}, "registered_identities": identities}
    if args.channels:
        channels = _listing(door, "LIST_CHANNELS", defaults.timeout)
        report["channels"] = [
            {"name": each["name"], "members": each["agents"]} for each in channels
        ]
    output.result(report)


def _listing(door: Door, request: str, timeout: float) -> list[Frame]:
    deadline = time.monotonic() + timeout
    try:
        with closing(ZeroMQLink(door.endpoint, timeout)) as link:
            link.send(encode({"type": request, "rid": 1}), deadline)
            listing: list[Frame] = checked(decode(link.receive(deadline)))["list"]
    except (TimeoutError, LinkBrokenError) as error:
        raise door.silent() from error
    except HubbubError as error:
        raise door.explained(error) from error
    return listing
