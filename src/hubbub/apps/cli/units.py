"""systemd user units, in which any text stays text."""

import os
import re
import sys
from collections.abc import Mapping

from hubbub.apps.cli.output import Output
from hubbub.local.home import Home
from hubbub.local.python import python_module
from hubbub.protocol.errors import HubbubError

HUB_UNIT = "hubbub-hub.service"


def print_hub_unit(options: list[str], output: Output) -> None:
    service = [
        # A client may have started a hub since this one ended.
        f"ExecStartPre=-{_command(['hub', 'stop'])}",
        f"ExecStart={_command(['hub', 'run', *options])}",
        "Restart=on-failure",
    ]
    _print(HUB_UNIT, ["Description=hubbub hub"], service, {}, output)


def print_agent_unit(name: str, mission: str, variables: Mapping[str, str], output: Output) -> None:
    folder = os.getcwd()
    # This setting takes no quotes and no escapes.
    if not folder.isprintable() or folder.endswith((" ", "\\")):
        raise HubbubError("FILE_ERROR", f"A unit cannot name the folder {folder!r}. Use another.")
    service = [
        f"WorkingDirectory={folder.replace('%', '%%')}",
        f"ExecStart={_command(['agent', 'run', '--', name, mission])}",
        # The supervisor ends the agent in good order, and exits with 1 only for a fatal mistake.
        "KillMode=mixed",
        "Restart=on-abnormal",
    ]
    unit = [f"Description=hubbub agent {name}", f"After={HUB_UNIT}"]
    _print(f"hubbub-agent-{name}.service", unit, service, variables, output)


def _print(
    name: str, unit: list[str], service: list[str], variables: Mapping[str, str], output: Output
) -> None:
    variables = {
        "PATH": os.environ.get("PATH", os.defpath),
        "HUBBUB_HOME": Home().path,
        **variables,
    }
    lines = [
        f"# Save as ~/.config/systemd/user/{name}, then run:",
        f"#   systemctl --user enable --now {name}",
        *("[Unit]", *unit, ""),
        *("[Service]", *service, "RestartSec=5"),
        *(f"Environment={_quoted(f'{key}={value}')}" for key, value in variables.items()),
        *("", "[Install]", "WantedBy=default.target"),
    ]
    output.result({"name": name, "unit": "\n".join(lines) + "\n"}, *lines)


def _command(words: list[str]) -> str:
    if os.path.basename(sys.argv[0]) == "hubbub":
        program = os.path.abspath(sys.argv[0])
    else:
        program, *words = *python_module("hubbub", isolated=True), *words
    return " ".join([_quoted(program), *(_quoted(word.replace("$", "$$")) for word in words)])


def _quoted(word: str) -> str:
    if re.fullmatch(r"[A-Za-z0-9_./:=-]+", word):
        return word
    return '"' + "".join(map(_escaped, word)) + '"'


def _escaped(character: str) -> str:
    if character.isprintable() and character != ";":  # Alone, that would start another command.
        return {"%": "%%", "\\": "\\\\", '"': '\\"'}.get(character, character)
    return "".join(f"\\x{byte:02x}" for byte in os.fsencode(character))
