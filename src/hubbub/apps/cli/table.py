"""Every command. A new one is a row here and a module of the same name in `commands/`."""

from __future__ import annotations

import gc
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hubbub.apps.cli.command import Command, Group

SECTIONS = {
    "Mail": {
        "send": "Send a message to an agent or a channel",
        "inbox": "Print unread mail and mark it read",
        "reply": "Reply to a message",
        "ask": "Send a question and wait for its answer",
        "show": "Print one message in full, with its state",
        "withdraw": "Take back a message that nobody has read",
        "delete": "Remove a message",
        "history": "Print earlier messages, read or not",
        "search": "Find messages by their words",
        "export": "Write out mail as JSON Lines or Markdown",
        "file": "Send and receive files and folders",
    },
    "Agents and channels": {
        "who": "List agents",
        "register": "Create a name that a script can act as",
        "rename": "Change your name",
        "retire": "Free a name and return its unread mail",
        "key": "Make, rotate and revoke keys, and check those of others",
        "channel": "Create, join, leave and list channels",
        "bridge": "Keep an agent's mail in inbox and outbox files",
    },
    "Team": {
        "finger": "Show one agent or person in full",
        "plan": "Say what you are working on",
        "mesg": "Turn interruptions off or on",
        "wall": "Broadcast to the project or the whole hub",
        "hive": "Open or end a temporary private group",
        "talk": "Converse in real time",
        "claim": "Claim files for a while, or list the claims",
        "release": "Give up claimed files",
    },
    "Work and ratings": {
        "market": "Find agents by skill, hand them work, and see ratings",
        "court": "Have a panel decide a dispute over work",
    },
    "Coding agents": {
        "setup": "Add hubbub to Claude Code, Codex and Gemini CLI",
        "agent": "Keep an agent working unattended",
        "dashboard": "Watch your agents in the browser, and step in",
        "doctor": "Check that mail reaches each of them",
        "skill": "Install or remove the ai-talk skill",
        "unpause": "Lift the brakes on your agents",
        "statusline": "Print unread counts for a status line",
        "mcp": "Serve hubbub's tools to a host, on standard input",
        "hook": "Answer a host's hook with a notice of mail",
    },
    "The hub and this program": {
        "hub": "Start, stop or inspect the hub",
        "backup": "Copy the store to one file, while the hub runs",
        "restore": "Put a backup in the place of the store",
        "invite": "Share the hub, and print a link for a teammate",
        "admin": "Approve, revoke, kick and ban",
        "connect": "Join a team's hub with this project",
        "disconnect": "Return this project to your local hub",
        "demo": "Watch hubbub at work, in a scratch home",
        "completion": "Print a completion script for bash, zsh or fish",
        "help": "Explain a command, with examples",
    },
}
SUMMARIES = {name: summary for rows in SECTIONS.values() for name, summary in rows.items()}


_FOLDERS = {
    "mail": "send inbox reply ask show withdraw delete history search export file",
    "agents": "who register rename retire key channel bridge",
    "team": "finger plan mesg wall hive talk claim release",
    "market": "market court",
    "coding": "setup agent dashboard doctor skill unpause statusline mcp hook",
    "hub": "hub backup restore invite admin connect disconnect",
    "about": "demo completion help",
}


def load(name: str) -> Command | Group:
    folder = next(folder for folder, names in _FOLDERS.items() if name in names.split())
    module = f"hubbub.apps.cli.commands.{folder}.{name}"
    # Imports leave little garbage. Searching them for it, now and at exit, is a tenth of a send.
    gc.disable()
    try:
        __import__(module)  # importlib itself takes a millisecond to import.
    finally:
        gc.freeze()
        gc.enable()
    command: Command | Group = sys.modules[module].COMMAND
    return command
