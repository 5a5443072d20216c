"""How hubbub's MCP server is written in a host's settings, and read back from them."""

from __future__ import annotations

import os
import shlex
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from hubbub.apps.setup import launcher
from hubbub.apps.setup.places import Place
from hubbub.local.home import Home
from hubbub.local.platform.machine import POSIX_SHELL

# The variables that set-up writes. Any other in the entry is the user's.
VARIABLES = ("HUBBUB_HOME", "CODEX_HOME", "HUBBUB_CODEX")
SHELL = ["/bin/sh", "-c"]


@dataclass(frozen=True)
class Server:
    """`command` is hubbub's own, without `mcp`. `tools` is None for the default sets."""

    command: list[str]
    tools: str | None
    env: dict[str, str]

    @property
    def home(self) -> str | None:
        return self.env.get("HUBBUB_HOME")

    @property
    def words(self) -> list[str]:
        return [*self.command, "mcp", *(["--tools", self.tools] if self.tools else [])]

    def entry(self, place: Place) -> dict[str, Any]:
        words, env = self.words, self.env
        has_dollar = any("$" in text for text in [*words, *env.values()])
        if has_dollar and place.expands_variables and POSIX_SHELL:
            # These hosts have no escape for $NAME, but a shell's quotes can part the two.
            assignments = [f"{name}={_quoted(value)}" for name, value in env.items()]
            words, env = [*SHELL, " ".join([*assignments, "exec", *map(_quoted, words)])], {}
        return {"command": words[0], "args": words[1:], **({"env": env} if env else {})}


def environment_for(place: Place) -> dict[str, str]:
    """Return what the server cannot learn from a host that passes no variables on."""
    env = {}
    if (home := Home().path) != Home(os.path.join("~", ".hubbub")).path:
        env["HUBBUB_HOME"] = home
    if place.name == "codex":
        if place.folder != os.path.abspath(os.path.expanduser(os.path.join("~", ".codex"))):
            env["CODEX_HOME"] = place.folder
        if program := place.program:
            env["HUBBUB_CODEX"] = program
    return env


def recognise(entry: dict[str, Any]) -> Server | None:
    """Return the server that set-up wrote as this entry, or None if someone else wrote it."""
    args, given = entry.get("args"), entry.get("env", {})
    if not isinstance(args, list) or not isinstance(given, dict):
        return None
    words = [str(word) for word in (entry.get("command"), *args)]
    env = {name: str(given[name]) for name in VARIABLES if name in given}
    if words[:-1] == SHELL:
        try:
            words = shlex.split(words[-1])
        except ValueError:
            return None
        assignments = list(takewhile(lambda word: word.partition("=")[0] in VARIABLES, words))
        env.update(word.partition("=")[::2] for word in assignments)
        words = words[len(assignments) + 1 :]
    tools = None
    if words[-2:-1] == ["--tools"]:
        words, tools = words[:-2], words[-1]
    is_module = words[1:] == [*launcher.MODULE_WORDS, "mcp"]
    if is_module or (words[1:] == ["mcp"] and launcher.is_script(words[0])):
        return Server(words[:-1], tools, env)
    return None


def _quoted(word: str) -> str:
    return shlex.quote(word).replace("$", "$''")
