"""What the runner needs to know about an agent's program. Each takes its prompt as input."""

from __future__ import annotations

import functools
from typing import Any

from hubbub.hosts.output import PlainText
from hubbub.local.python import python_module
from hubbub.runtime.runner.settings import Settings

# The name that `hubbub setup` uses, so that our entry takes the place of that one.
SERVER = "hubbub"


class Program:
    has_tools = True
    reader: type[PlainText] = PlainText

    def __init__(self, settings: Settings, *words: str) -> None:
        self.settings = settings
        self.words = list(words)

    def register(self) -> None:
        """Write the files from which the program learns of hubbub's MCP server."""

    def adopt(self, personality: str) -> str:
        """Return what is left of the personality for the prompt."""
        return personality

    def command(self) -> list[str]:
        return self.words

    def variables(self) -> dict[str, str]:
        return {}

    @functools.cached_property
    def identity(self) -> dict[str, str]:
        """The variables under which hubbub's server, hooks and commands act as the agent."""
        from hubbub.client.manage.supervised import environment

        return environment(self.settings.name)

    def server(self) -> dict[str, Any]:
        command, *arguments = python_module("hubbub", isolated=True)
        return {"command": command, "args": [*arguments, "mcp"], "env": self.identity}
