"""What the hosts' hooks have in common. A subclass states where one host differs."""

from __future__ import annotations

import os

from hubbub.hosts.detection import launching_process
from hubbub.local.seat import Seat, working_folder
from hubbub.presence import wording
from hubbub.protocol import plain_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any, TypeAlias

    from hubbub.client.results import Notice
    from hubbub.hosts.base import Host, Version
    from hubbub.local.platform.processes import Process

    Json: TypeAlias = dict[str, Any]

# The MCP server answers to this tool without listing it, so it costs the model nothing.
HOOK_TOOL = "hook"
# A hook gives up after this long. The host's own limit is only a backstop.
HOOK_SECONDS = 4
HOST_LIMIT_SECONDS = 10
ID_LENGTH = 128
# Set by an installed hook that is to do nothing unless its host runs hubbub's MCP server.
NEEDS_SERVER = "HUBBUB_NEEDS_SERVER"
# Only work gives a session a name. One that is opened and closed again takes none.
NAMING_TURNS = ("prompt", "tool", "stop")


class HookEvent:
    """What a host tells a hook, with anything malformed left out."""

    def __init__(self, fields: Mapping[str, object]) -> None:
        self._fields = fields
        self.name = self.text("hook_event_name") or ""
        self.session = self.identifier("session_id")
        self.subagent = self.identifier("agent_id")
        self.tool_use = self.identifier("tool_use_id")
        cwd = self.text("cwd")
        self.cwd = cwd if cwd and os.path.isdir(cwd) else working_folder()

    def text(self, field: str) -> str | None:
        value = self._fields.get(field)
        if isinstance(value, bool):
            return str(value).lower()
        # A host may leave the placeholder where its event lacks the field.
        return value if isinstance(value, str) and value and not value.startswith("${") else None

    def tool_input(self, field: str) -> str:
        arguments = self._fields.get("tool_input")
        value = arguments.get(field) if isinstance(arguments, dict) else None
        return value if isinstance(value, str) else ""

    def identifier(self, field: str) -> str | None:
        value = self.text(field) or ""
        is_word = value.isascii() and value.isprintable() and " " not in value
        return value if is_word and 0 < len(value) <= ID_LENGTH else None


class Hooks:
    # The TURN event for each of its hook events.
    turns: Mapping[str, str]
    # Its event before a tool runs, and its tools that edit files.
    before_tool = "PreToolUse"
    edit_tools: tuple[str, ...]
    # The `decision` that refuses an edit. None if context given before a tool reaches the model.
    refusal_to_edit: str | None = None
    # Whether it has hooks that call the MCP server.
    hooks_call_server = True

    def __init__(self, host: Host) -> None:
        self.host = host

    def installed_hooks(
        self,
        command: list[str],
        home: str | None,
        server: str = "hubbub",
        version: Version | None = None,
    ) -> dict[str, list[Json]]:
        """Return what belongs under "hooks" in the host's settings.

        `command` runs hubbub, `home` is a HUBBUB_HOME other than the default, and `server` is the
        host's name for the MCP server. Without `version`, every supported version accepts them.
        """
        raise NotImplementedError

    def is_ours(self, hook: Mapping[str, object]) -> bool:
        """Return whether one item of an entry's "hooks" is hubbub's, of whatever version."""
        import re

        if hook.get("type") == "mcp_tool":
            return hook.get("tool") == HOOK_TOOL and "hubbub" in str(hook.get("server"))
        runs_us = rf"\bhubbub(\.exe|@\S+)?['\"]? '?hook'? '?{self.host.name}\b"
        return hook.get("name") == "hubbub" or bool(re.search(runs_us, str(hook.get("command"))))

    def turn(self, event: HookEvent) -> str | None:
        """Return the TURN event to report, or None if the hub need not hear of this."""
        # What a subagent's hook says goes to the subagent, and its steps are not its parent's.
        if event.subagent:
            return None
        # Compacting happens in mid-turn, and clearing or resuming does not close the host.
        if event.text("source") == "compact" or event.text("reason") in ("clear", "resume"):
            return None
        return self.turns.get(event.name)

    def is_edit(self, event: HookEvent) -> bool:
        return event.name == self.before_tool and event.text("tool_name") in self.edit_tools

    def editor_seat(self, event: HookEvent, process: Process | None) -> Seat:
        """Return the seat of whoever makes an edit, who may be a subagent."""
        return self.seat(event, process, take=True)

    def process(self) -> Process | None:
        """Return the host's process as a hook sees it, if it holds one conversation at a time."""
        return launching_process(self.host.signs)

    def seat(self, event: HookEvent, process: Process | None, take: bool) -> Seat:
        return Seat(
            self.host.name, event.cwd, event.session, process.key if process else None, take
        )

    def stop_decision(self) -> str | None:
        """Return the `decision` that keeps it from stopping, or None if more context is enough."""
        raise NotImplementedError

    def answer(self, event: HookEvent, notice: Notice) -> str:
        """Return a hook's output, which is empty if there is nothing to tell."""
        output: Json = {}
        stopping = self.turns[event.name] == "stop"
        if notice.announce:
            text = wording.notice(notice, stopping)
            if stopping and (decision := self.stop_decision()):
                output = {"decision": decision, "reason": text}
            else:
                context = {"hookEventName": event.name, "additionalContext": text}
                output = {"hookSpecificOutput": context}
        if notice.owner_announce:
            output["systemMessage"] = wording.for_owner(notice.owner_unread)
        return plain_json.dumps(output) if output else ""


def shell_line(words: list[str], home: str | None) -> str:
    """Return a hook's command, which does no harm even once hubbub is uninstalled."""
    setting = f"HUBBUB_HOME={shell_word(home)} " if home else ""
    # A host shows standard error to its user, and may take an exit code for a refusal.
    return f"{setting}{' '.join(map(shell_word, words))} 2>/dev/null || :"


def shell_home(home: str | None) -> str:
    # Spelt so that a host which fills in $NAME and ${NAME:-…} unquoted leaves it alone.
    return shell_word(home) if home else "${HUBBUB_HOME-~/.hubbub}"


def command_hook(
    line: str, matcher: str | None = None, seconds: int = HOST_LIMIT_SECONDS
) -> list[Json]:
    hook = {"type": "command", "command": line, "timeout": seconds}
    return [{"matcher": matcher, "hooks": [hook]} if matcher else {"hooks": [hook]}]


def shell_word(word: str) -> str:
    import shlex

    # A host may fill in $NAME even between single quotes.
    return shlex.quote(word).replace("$", "$''")


def server_hook(server: str, event: str, *fields: str, matcher: str | None = None) -> list[Json]:
    """Return the entries that have the host pass these fields of an event to the MCP server.

    A field such as `tool_input.file_path` arrives nested, as it is in the event.
    """
    arguments: Json = {}
    for field in ("session_id", "cwd", *fields):
        outer, _, name = field.rpartition(".")
        (arguments.setdefault(outer, {}) if outer else arguments)[name] = f"${{{field}}}"
    hook = {
        "type": "mcp_tool",
        "server": server,
        "tool": HOOK_TOOL,
        "input": {"hook_event_name": event, **arguments},
        "timeout": HOST_LIMIT_SECONDS,
    }
    return [{"matcher": matcher, "hooks": [hook]} if matcher else {"hooks": [hook]}]
