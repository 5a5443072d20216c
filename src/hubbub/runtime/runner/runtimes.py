"""Which program is the agent."""

from __future__ import annotations

import importlib.util
import shlex
from collections.abc import Callable

from hubbub.hosts.claude.headless import Claude
from hubbub.hosts.codex.headless import Codex
from hubbub.hosts.gemini.headless import Gemini
from hubbub.local.python import python_module
from hubbub.runtime.runner.program import Program
from hubbub.runtime.runner.settings import Settings, invalid

HOSTS: dict[str, Callable[[Settings, str], Program]] = {
    "claude": Claude,
    "codex": Codex,
    "gemini": Gemini,
}
# Images for agentchat hide Claude Code here, so that their agents cannot start another.
HIDDEN_CLAUDE = "/usr/local/bin/.claude-supervisor"


class Api(Program):
    def __init__(self, settings: Settings) -> None:
        if importlib.util.find_spec("anthropic") is None:
            raise invalid("The api runtime needs Anthropic's SDK. Install hubbub[api].")
        super().__init__(settings, *python_module("hubbub.runtime.api", isolated=True))


class Command(Program):
    has_tools = False

    def __init__(self, settings: Settings) -> None:
        try:
            program, *arguments = shlex.split(settings.text("AGENT_COMMAND"))
        except ValueError as error:
            raise invalid(f"Cannot split AGENT_COMMAND into words: {error}.") from error
        super().__init__(settings, _required(settings, program, "AGENT_COMMAND"), *arguments)


def choose_runtime(settings: Settings) -> Program:
    has_command = bool(settings.text("AGENT_COMMAND"))
    if has_command and (settings.host or settings.runtime == "api"):
        other = "AGENT_HOST" if settings.host else "AGENT_RUNTIME=api"
        raise invalid(f"AGENT_COMMAND and {other} each choose the agent's program. Unset one.")
    if settings.runtime == "api":
        return Api(settings)
    if has_command:
        return Command(settings)
    if settings.host in ("", "claude"):
        if given := settings.text("CLAUDE_CMD"):
            return Claude(settings, _required(settings, given, "CLAUDE_CMD"))
        if hidden := settings.find(HIDDEN_CLAUDE):
            return Claude(settings, hidden)
    if settings.host:
        return HOSTS[settings.host](settings, _required(settings, settings.host, "AGENT_HOST"))
    for name, host in HOSTS.items():
        if program := settings.find(name):
            return host(settings, program)
    raise invalid(
        "None of claude, codex and gemini is on PATH. Install one, or set AGENT_COMMAND or "
        "AGENT_RUNTIME=api."
    )


def _required(settings: Settings, program: str, variable: str) -> str:
    if found := settings.find(program):
        return found
    raise invalid(
        f"Cannot find a program {program[:200]!r} to run. Install it, put it on PATH, or change "
        f"{variable}."
    )
