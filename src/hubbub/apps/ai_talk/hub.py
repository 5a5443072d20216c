"""hub.py: open, close or inspect a ZeroMQ door on the user's hub."""

from __future__ import annotations

from contextlib import suppress

from hubbub.apps.ai_talk import config, folders
from hubbub.apps.ai_talk.door import Door
from hubbub.apps.ai_talk.program import Parser
from hubbub.apps.cli.output import Output
from hubbub.client.link import control
from hubbub.local.home import Home
from hubbub.protocol.errors import HubbubError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hubbub.client.link.request import Frame


def run(words: list[str], output: Output) -> None:
    parser = Parser("hub", "Start, stop or inspect the message hub.")
    parser.add_argument("action", choices=ACTIONS)
    parser.add_door("--port")
    args = parser.parse_args(words)
    defaults = config.load()
    output.result(ACTIONS[args.action](Door.chosen(args, defaults), defaults))


def start(door: Door, defaults: config.Config) -> Frame:
    folders.create(folders.root())
    before = door.observe(control.status(Home()))
    most = defaults.max_queued_messages
    settings = {"limits.undelivered": str(most)} if most else {}
    hub = control.open_zeromq(Home(), door.endpoint, settings)
    if door.observe(hub) == before:
        return _report("already_running", door, hub["pid"])
    with suppress(HubbubError):  # The door is open whatever comes of this.
        control.introduce_person(Home())
    door.log(f"started on {door.endpoint}, pid {hub['pid']}")
    return _report("started", door, hub["pid"])


def stop(door: Door, _: config.Config) -> Frame:
    running = door.observe(control.status(Home()))
    # Even if it is not running: a hub that crashed would come back with this door.
    control.close_zeromq(Home(), door.endpoint)
    door.observe(None)
    if not running:
        raise door.not_running()
    door.log("stopped")
    return _report("stopped", door, running["pid"])


def status(door: Door, _: config.Config) -> Frame:
    if running := door.observe(control.status(Home())):
        return _report("running", door, running["pid"]) | running
    return _report("not_running", door, None)


def _report(status: str, door: Door, pid: int | None) -> Frame:
    return {"status": status, "port": door.port, "pid": pid, "endpoint": door.endpoint}


ACTIONS = {"start": start, "stop": stop, "status": status}
