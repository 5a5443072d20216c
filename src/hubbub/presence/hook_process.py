"""A hook that runs as a process of its own. It needs no MCP server, but keeps one informed."""

from __future__ import annotations

import _thread
import os
import time

from hubbub.client.app_client import AppClient
from hubbub.client.link.session import UNREACHABLE, Session
from hubbub.client.results import Notice
from hubbub.hosts.detection import is_one_shot, launching_process
from hubbub.hosts.hook_pipe import SideDoor
from hubbub.hosts.hooks import HOOK_SECONDS, NAMING_TURNS, NEEDS_SERVER, HookEvent, Hooks
from hubbub.local.home import Home
from hubbub.local.platform.ipc import has_input
from hubbub.protocol import plain_json
from hubbub.protocol.errors import HubbubError

READ_BYTES = 1 << 20
# An event can hold a tool's whole result.
MOST_EVENT_BYTES = 64 << 20


def end_in_time() -> None:
    """End this process without a word once a hook's time is up, whatever it waits for."""

    def wait() -> None:
        time.sleep(HOOK_SECONDS)
        os._exit(0)

    # Not threading, which is slow to import.
    _thread.start_new_thread(wait, ())


def read_event(patience: float = HOOK_SECONDS) -> HookEvent:
    """Read one JSON object from standard input, closed or not. Anything else is an empty event."""
    data = bytearray()
    try:
        while len(data) < MOST_EVENT_BYTES and not os.isatty(0) and has_input(0, patience):
            if not (part := os.read(0, READ_BYTES)):
                break
            data += part
            if part.rstrip().endswith(b"}") and (fields := _object(data)) is not None:
                return HookEvent(fields)
    except OSError:
        pass  # Standard input is closed.
    return HookEvent({})


def _object(data: bytearray) -> dict[str, object] | None:
    try:
        value = plain_json.loads(data.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def run_hook(host: Hooks, event: HookEvent, actor: str | None) -> str:
    """Return the hook's output, which is empty if there is nothing to tell or no hub."""
    process = host.process()
    door = SideDoor(Home(), process.pid) if process else None
    if NEEDS_SERVER in os.environ:
        is_served, actor = door.server() if door else (False, None)
        if not is_served and event.name == "SessionStart" and door and process and event.session:
            door.leave_session(process, event.session)
        # A host that exits at once may have ended its server before that could speak for it.
        if not is_served and host.turn(event) != "end":
            return ""
    if is_one_shot(host.host.signs, process or launching_process(host.host.signs), actor):
        return ""
    if host.is_edit(event):
        return _before_edit(host, event, actor or os.environ.get("HUBBUB_AS") or None)
    turn = host.turn(event)
    if door and event.name == "PreToolUse" and event.subagent and event.tool_use:
        door.tell("subagent", event.tool_use)
    if turn is None or not (event.session or actor or os.environ.get("HUBBUB_AS")):
        return ""
    seat = host.seat(event, process, take=turn in NAMING_TURNS)
    try:
        with AppClient(
            Session.for_host(actor, seat=seat, timeout=HOOK_SECONDS), brief=True
        ) as client:
            notice = client.turn(turn)
    except HubbubError as error:
        if door and turn in NAMING_TURNS and error.code in UNREACHABLE:
            door.tell("relay", turn, event.session)  # The server can wait for the hub.
        return ""
    if door:
        if turn in NAMING_TURNS:
            notice = _with_what_is_owed(notice, door)
        door.tell_folder(event.cwd)
        door.tell("did", turn, event.session)
    return host.answer(event, notice)


def _before_edit(host: Hooks, event: HookEvent, actor: str | None) -> str:
    # Here, so that the hooks for mail do not pay for it.
    from hubbub.presence.edits import batches, edited_paths, warning

    paths = edited_paths(event)
    if not paths or not (event.session or actor):
        return ""
    seat = host.editor_seat(event, host.process())
    try:
        with AppClient(
            Session.for_host(actor, seat=seat, timeout=HOOK_SECONDS), brief=True
        ) as client:
            claims = [claim for batch in batches(paths) for claim in client.claims(*batch)]
    except HubbubError:
        return ""
    return warning(host, event, event.subagent or actor, claims)


def _with_what_is_owed(notice: Notice, door: SideDoor) -> Notice:
    fields = notice.to_json()
    if door.collect("mail") and notice.unread:
        fields["announce"] = True
    if door.collect("owner") and notice.owner_unread:
        fields["owner_announce"] = True
    return Notice(fields)
