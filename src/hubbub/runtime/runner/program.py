"""What the runner needs to know about an agent's program. Each takes its prompt as input."""

from __future__ import annotations

import functools
import os
import site
import sys
from typing import Any

import hubbub
from hubbub.runtime.runner.events import PlainText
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
        command, *arguments = python_module("hubbub")
        return {"command": command, "args": [*arguments, "mcp"], "env": self.identity}


def python_module(name: str) -> list[str]:
    """Return words that run a module of ours, and not one from the folder the agent works in."""
    # Isolation would also hide `pip install --user`.
    is_users = hubbub.__file__.startswith(site.getusersitepackages() + os.sep)
    return [sys.executable, *([] if is_users else ["-I"]), "-m", name]
